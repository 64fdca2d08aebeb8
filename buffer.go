package weft

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/arena"
	"github.com/weft-fabric/weft/internal/errno"
)

// A Buffer is memory that this user's other processes on this host can map. When a
// long message, write or answer to a read comes out of one, such a peer copies it
// once, with no system call. For everything else it is ordinary memory.
//
// Such a peer maps all of the buffer, to read. A process of another user never does,
// and sees only what is sent to it.
//
// A Buffer holds a file descriptor, and is not garbage collected.
type Buffer struct{ block *arena.Block }

// Alloc returns a zeroed buffer. Allocating takes system calls and whole pages,
// so allocate few and large, and slice them. On Linux it needs kernel 5.1; on
// other systems no peer maps the buffer.
func Alloc(size int) (*Buffer, error) {
	block, err := allocate(size, false)
	if err != nil {
		return nil, opError("allocate", Address{}, err)
	}
	return &Buffer{block}, nil
}

func allocate(size int, writable bool) (*arena.Block, error) {
	if size <= 0 {
		return nil, errno.Invalid.With(fmt.Sprintf("a size of %d bytes", size))
	}
	return arena.New(size, writable)
}

// Bytes returns the buffer's memory.
func (b *Buffer) Bytes() []byte { return b.block.Mem }

// Free gives the memory back, and tells peers to unmap it. No operation or region
// may be using it, and any later use of it crashes the program.
func (b *Buffer) Free() error { return opError("free", Address{}, b.block.Free()) }

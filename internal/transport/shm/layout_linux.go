//go:build !portable

package shm

import (
	"os"
	"structs"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
)

const (
	line       = 64
	slotCount  = 128
	inlineSize = line - 8
	smallSize  = 5 << 10
	bulkSize   = 512 << 10
)

// A slot carries one piece of the stream, or says in which area it lies.
type slot struct {
	_      structs.HostLayout
	word   atomic.Uint64 // sequence number << 32 | place << 28 | length
	inline [inlineSize]byte
}

// The places of a piece.
const (
	inSlot = iota
	inSmall
	inBulk

	placeShift = 28
	lengthMask = 1<<placeShift - 1
)

// A ring is one direction. Fields that change at different times are two cache
// lines apart, since processors fetch lines in pairs.
type ring struct {
	_ structs.HostLayout

	// How much the reader has finished with: slots, and bytes of each area.
	taken [3]atomic.Uint32
	_     [2*line - 12]byte

	readerAsleep atomic.Uint32 // ring the doorbell after filling a slot
	_            [2*line - 4]byte
	writerAsleep atomic.Uint32 // ring the doorbell after making room
	_            [4]byte
	guard        atomic.Uint64 // the address of the writer's guard word
	_            [2*line - 16]byte

	slots [slotCount]slot
	small [smallSize]byte
}

// A segment is what two peers share. Index 0 is written by the dialer. The bulk
// areas take no memory until they are touched.
type segment struct {
	_     structs.HostLayout
	rings [2]ring
	_     [64<<10 - 2*(6*line+slotCount*line+smallSize)]byte
	bulk  [2][bulkSize]byte
}

const segmentSize = 64<<10 + 2*bulkSize

// seals keep a peer from shrinking the file, which would crash us on access.
const seals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL

func createSegment() (int, error) {
	fd, err := unix.MemfdCreate("weft", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return -1, os.NewSyscallError("memfd_create", err)
	}
	if err = unix.Ftruncate(fd, segmentSize); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, seals)
	}
	if err != nil {
		sys.Close(fd)
		return -1, os.NewSyscallError("memfd", err)
	}
	return fd, nil
}

func mapSegment(fd int) ([]byte, error) {
	var (
		stat unix.Stat_t
		fs   unix.Statfs_t
	)
	sealed, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0)
	if err != nil || sealed&seals != seals ||
		unix.Fstat(fd, &stat) != nil || stat.Size != segmentSize ||
		unix.Fstatfs(fd, &fs) != nil || fs.Type != unix.TMPFS_MAGIC {
		return nil, errno.Protocol.With("the peer's shared memory is not a sealed memfd of the right size")
	}
	mem, err := unix.Mmap(fd, 0, segmentSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return mem, os.NewSyscallError("mmap", err)
}

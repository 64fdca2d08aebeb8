// Package arena allocates memory that other processes can map, and finds the
// allocation that a slice lies in.
package arena

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
)

// A Block is one allocation. It is a file of its own, since a mapping of it
// cannot be taken back.
type Block struct {
	Mem  []byte
	ID   uint64 // never used twice in a process
	Base uint64 // the address of Mem
	// Writable says that whoever is passed the block can write to it.
	Writable bool

	mu      sync.Mutex // guards the rest
	fd      int        // negative if it cannot be shared
	sharers map[Sharer]struct{}
	freed   bool
}

// A Sharer has passed blocks to a peer.
type Sharer interface {
	// Freed is called, on any goroutine, when the peer should unmap b.
	Freed(b *Block)
}

var (
	lastID atomic.Uint64
	update sync.Mutex
	blocks atomic.Pointer[[]*Block] // by Base; replaced under update, never changed
)

func byBase(b *Block, base uint64) int { return cmp.Compare(b.Base, base) }

// New returns a zeroed block of size bytes, which must be positive.
func New(size int, writable bool) (*Block, error) {
	fd, mem, err := allocate(size, writable)
	if err != nil {
		return nil, err
	}
	b := &Block{Mem: mem, ID: lastID.Add(1), Base: sys.Address(&mem[0]), Writable: writable, fd: fd, sharers: map[Sharer]struct{}{}}
	change(func(all []*Block) []*Block {
		at, _ := slices.BinarySearchFunc(all, b.Base, byBase)
		return slices.Insert(all, at, b)
	})
	return b, nil
}

func change(edit func([]*Block) []*Block) {
	update.Lock()
	defer update.Unlock()
	var all []*Block
	if p := blocks.Load(); p != nil {
		all = slices.Clone(*p)
	}
	blocks.Store(new(edit(all)))
}

// Find returns the block that holds all of the non-empty slice s, or nil.
func Find(s []byte) *Block {
	all := blocks.Load()
	if all == nil {
		return nil
	}
	start := sys.Address(&s[0])
	at, exact := slices.BinarySearchFunc(*all, start, byBase)
	if !exact {
		at--
	}
	if at < 0 || start+uint64(len(s)) > (*all)[at].Base+uint64(len((*all)[at].Mem)) {
		return nil
	}
	return (*all)[at]
}

// Share calls pass with b's descriptor. If that succeeds, s is told when b is freed.
func (b *Block) Share(s Sharer, pass func(fd int) error) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.freed || b.fd < 0 || pass(b.fd) != nil {
		return false
	}
	b.sharers[s] = struct{}{}
	return true
}

// Forget undoes Share for a peer that has gone.
func (b *Block) Forget(s Sharer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.sharers, s)
}

// Free unmaps b. Its pages last until the peers have unmapped it too.
func (b *Block) Free() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.freed {
		return errno.BadState.With("the buffer has been freed")
	}
	b.freed = true
	change(func(all []*Block) []*Block {
		return slices.DeleteFunc(all, func(other *Block) bool { return other == b })
	})
	for s := range b.sharers {
		s.Freed(b)
	}
	free(b.fd, b.Mem)
	return nil
}

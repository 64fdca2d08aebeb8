//go:build !portable

package verbs

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
)

const (
	bufferSize  = 4096
	slabBuffers = 16
)

// A buffer is registered memory for one message.
type buffer struct {
	data []byte
	key  uint32
	size int // of what has arrived in it, or been built
	slab *slab
}

// A slab is the unit of registration. It lasts while any of its buffers is in use.
type slab struct {
	pool *pool
	mem  []byte
	pin  *pin
	free []*buffer
	node list.Node[slab]
}

// A pool hands out a realm's buffers. Its users keep some at hand, so its lock is
// off the path of a message.
type pool struct {
	realm  *realm
	access rdma.Access

	mu      sync.Mutex // guards partial, and the slabs
	partial list.List[slab]
}

// need says that n more buffers, or fewer, are not extras.
func (p *pool) need(n int) { p.realm.budget.needed.Add(int64(n)) }

// extra returns a buffer that its taker can do without, or nil.
func (p *pool) extra() *buffer {
	if !p.realm.budget.hasExtras() {
		return nil
	}
	b, _ := p.take()
	return b
}

func (p *pool) take() (*buffer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.partial.Empty() {
		if err := p.grow(); err != nil {
			return nil, err
		}
	}
	s := p.partial.First()
	b := pop(&s.free)
	if p.realm.budget.taken.Add(1); len(s.free) == 0 {
		p.partial.Remove(&s.node)
	}
	return b, nil
}

func (p *pool) grow() error {
	mem, err := unix.Mmap(-1, 0, slabBuffers*bufferSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return os.NewSyscallError("mmap", err)
	}
	s := &slab{pool: p, mem: mem}
	if s.pin, err = p.realm.pin(mem, p.access); err != nil {
		sys.Unmap(mem)
		return err
	}
	for i := range slabBuffers {
		s.free = append(s.free, &buffer{data: mem[i*bufferSize:][:bufferSize:bufferSize], key: s.pin.local, slab: s})
	}
	p.partial.Push(&s.node, s)
	return nil
}

// give takes back buffers, and passes over nil.
func (p *pool) give(buffers ...*buffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range buffers {
		if b == nil {
			continue
		}
		s := b.slab
		s.free = append(s.free, b)
		p.realm.budget.taken.Add(-1)
		if p.partial.Add(&s.node, s); len(s.free) < slabBuffers {
			continue
		}
		if p.partial.Remove(&s.node); s.pin.release() {
			sys.Unmap(s.mem)
		}
	}
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	v := (*stack)[last]
	*stack = (*stack)[:last]
	return v
}

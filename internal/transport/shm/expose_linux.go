//go:build !portable

package shm

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/arena"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// An exposer has a guard for each region that the peer may reach, so that closing one voids no other.
type exposer struct {
	ourGuards, theirGuards *[maxExposed]atomic.Uint64
	lastSlot               int // the highest that has been used
	freeSlots              []int
	read, written          uint64 // the peer's tally, when last looked at
}

// newKey returns a value for the guard in a slot. Above [transport.Outdated] it holds the slot, and above that chance.
func newKey(slot int) uint64 { return random.Uint64()*2*maxExposed + 2*uint64(slot) }

func slotOf(key uint64) int { return int(key / 2 % maxExposed) }

// An exposure is the pin of a region.
type exposure struct {
	conn  *conn
	place transport.Place
}

func (x *exposure) Place() transport.Place { return x.place }

func (x *exposure) Unpin() {
	if c, slot := x.conn, slotOf(x.place.Key); c.mem != nil {
		c.ourGuards[slot].Store(0)
		c.freeSlots = append(c.freeSlots, slot)
	}
}

// Expose implements [transport.Mapper].
func (c *conn) Expose(b []byte, rights transport.Rights, allocated bool) (transport.Pin, transport.Rights) {
	if rights&transport.MayRead == 0 || len(c.freeSlots) == 0 && c.lastSlot == maxExposed-1 {
		return nil, 0
	}
	place, block := transport.Place{Addr: sys.Address(&b[0])}, arena.Find(b)
	if c.ownUser || allocated && (!block.Writable || rights&transport.MayWrite != 0) {
		place.Block = c.share(block)
	}
	if !c.ownUser {
		if place.Addr = 0; place.Block == 0 {
			return nil, 0
		}
	}
	if place.Block == 0 || !allocated {
		rights = transport.MayRead
	}
	var slot int
	if last := len(c.freeSlots) - 1; last >= 0 {
		slot, c.freeSlots = c.freeSlots[last], c.freeSlots[:last]
	} else {
		c.lastSlot++
		slot = c.lastSlot
	}
	place.Key = newKey(slot)
	c.ourGuards[slot].Store(place.Key)
	return &exposure{c, place}, rights
}

// Outdate implements [transport.Mapper].
func (c *conn) Outdate(p transport.Pin) {
	if x, ok := p.(*exposure); ok && c.mem != nil {
		x.place.Key |= transport.Outdated
		c.ourGuards[slotOf(x.place.Key)].Store(x.place.Key)
	}
}

// View implements [transport.Mapper].
func (c *conn) View(at transport.Place, rights transport.Rights) transport.View {
	view := transport.View{Guard: &c.r.shared.guard, Key: at.Key, Tally: &c.r.shared.tally}
	if slot := slotOf(at.Key); slot != 0 {
		view.Guard = &c.theirGuards[slot]
	}
	if m := c.mapped(at.Block); m != nil {
		view.Mapping, view.Offset = &m.Mapping, at.Addr-m.base
		if rights&transport.MayWrite != 0 && !m.Writable {
			m.Writable = unix.Mprotect(m.Mem, unix.PROT_READ|unix.PROT_WRITE) == nil
		}
	}
	return view
}

// Reached implements [transport.Mapper].
func (c *conn) Reached() (read, written uint64) {
	if c.lastSlot > 0 {
		tally := &c.w.shared.tally
		c.read, c.written = max(c.read, tally.Read.Load()), max(c.written, tally.Written.Load())
	}
	return c.read, c.written
}

func (c *conn) unexposeAll() {
	c.Reached()
	for ; c.lastSlot > 0; c.lastSlot-- {
		c.ourGuards[c.lastSlot].Store(0)
	}
}

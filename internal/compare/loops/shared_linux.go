package main

import (
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
)

// The loops here spin until the other rank moves. If it never does, the launcher ends them.

const (
	sharedSize = 1 << 20 // half for each direction
	step       = 32 << 10
	steps      = 8
)

func (r *rank) connectShared(wrap func(out, in []byte) link) ([]link, error) {
	if r.ranks != 2 {
		return nil, errors.New("a shared mapping joins only two ranks")
	}
	mem, err := sys.MapShared(sharedFD, unix.PROT_READ|unix.PROT_WRITE)
	if err != nil {
		return nil, err
	}
	halves := [][]byte{mem[:sharedSize/2], mem[sharedSize/2:]}
	return []link{wrap(halves[r.id], halves[1-r.id])}, nil
}

// A line is a flag and a payload in one cache line.
type line struct {
	number  atomic.Uint64
	payload [56]byte
}

// A mailbox holds one short message each way, so the ends have to take turns.
type mailbox struct {
	out, in        *line
	sent, received uint64
}

func newMailbox(out, in []byte) link {
	return &mailbox{out: sys.View[line](out), in: sys.View[line](in)}
}

func (m *mailbox) send(b []byte) error {
	if copy(m.out.payload[:], b) < len(b) {
		return fmt.Errorf("a mailbox has no room for %d bytes", len(b))
	}
	m.sent++
	sys.Publish(&m.out.number, m.sent)
	return nil
}

func (m *mailbox) recv(b []byte) error {
	number := m.in.number.Load()
	for number == m.received {
		number = m.in.number.Load()
	}
	if m.received++; number != m.received {
		return errors.New("a mailbox was sent to out of turn")
	}
	copy(b, m.in.payload[:])
	return nil
}

// A lane is one direction of a ring. Its counters are a pair of cache lines apart.
type lane struct {
	slots   [steps][step]byte
	filled  atomic.Uint64
	_       [120]byte
	drained atomic.Uint64
}

// A ring is a double copy, in which the receiver empties a slot while the sender fills the next.
type ring struct {
	out, in         *lane
	filled, drained uint64
}

func newRing(out, in []byte) link { return &ring{out: sys.View[lane](out), in: sys.View[lane](in)} }

func (r *ring) send(b []byte) error {
	for len(b) > 0 {
		if r.filled-r.out.drained.Load() < steps {
			b = b[copy(r.out.slots[r.filled%steps][:], b):]
			r.filled++
			r.out.filled.Store(r.filled)
		}
	}
	return nil
}

func (r *ring) recv(b []byte) error {
	for len(b) > 0 {
		if r.in.filled.Load() > r.drained {
			b = b[copy(b, r.in.slots[r.drained%steps][:]):]
			r.drained++
			r.in.drained.Store(r.drained)
		}
	}
	return nil
}

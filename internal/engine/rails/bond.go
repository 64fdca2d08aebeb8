package rails

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// holdFor bounds the wait for a first rail, after which the first connection carries the stream.
	holdFor = 2 * time.Second
	// graceFor is how long a stream outlasts its last connection, since a rail may be dialed again.
	graceFor = time.Second
	// partFor is how long the end of a stream is given to arrive, once all before it has.
	partFor = 200 * time.Millisecond
)

// A Bond is a stream over rails, as a [transport.Conn].
type Bond struct {
	set    *Set
	loop   *loop.Loop
	h      transport.Handler // nil once it has been drained or closed
	traits transport.Traits
	peer   string // the name that was dialed, or the caller's
	names  [2]string

	invite   wire.Invite
	isDialer bool
	ends     []*end  // the listener's are in the order of its invitation
	pairs    []*pair // the listener's may have gaps
	first    *flow   // the connection of the handshake, until it is closed
	flows    []*flow // those that carry the stream, in the order of their pairs
	holding  bool    // the first connection is not among them yet
	deadline loop.Timer

	sender
	receiver
	watcher
	device *Device // nil unless the rails are RDMA's

	drained func(error) // of Drain, until it is called
	closed  bool
}

var _ transport.Drainer = (*Bond)(nil)

// bond takes over first, whose handler is relay, from the handler behind that.
func (s *Set) bond(first transport.Conn, relay *Relay, peer string) *Bond {
	b := &Bond{set: s, loop: s.w.Loop, h: relay.Handler, traits: first.Traits(), peer: peer, ends: s.endsFor(first), holding: true}
	b.traits.Volatile, b.onTick, b.blocked = true, b.tick, true
	b.names[0], b.names[1] = first.Names()
	if _, ok := secure.Inner(first).(transport.Device); ok {
		b.device = newDevice(b)
	}
	b.first = &flow{b: b, conn: first, state: carrying}
	relay.Handler = b.first
	b.loop.After(&b.deadline, min(holdFor, cmp.Or(s.cfg.Timeout/4, holdFor)), b.release)
	return b
}

// Conn returns b with all its abilities. The handler is told Writable once it takes bytes.
func (b *Bond) Conn() transport.Conn {
	if b.device != nil {
		return b.device
	}
	return b
}

// release lets the first connection carry the stream, since no rail is to be had for now.
func (b *Bond) release() {
	if b.holding {
		b.holding, b.flows = false, append(b.flows, b.first)
		b.loop.Stop(&b.deadline)
		if b.isDialer {
			b.first.ping()
		}
		b.changed()
	}
}

// carry puts the flow of a pair to use, on which the peer has been heard.
func (b *Bond) carry(f *flow) {
	f.state, f.pair.err, f.pair.proven = carrying, nil, true
	b.loop.Stop(&f.pair.timer)
	if first := b.first; first != nil {
		// It stays open until the peer is known to use the rail too.
		first.late, b.flows = true, slices.DeleteFunc(b.flows, func(other *flow) bool { return other == first })
	}
	at, _ := slices.BinarySearchFunc(b.flows, f, func(other, f *flow) int { return cmp.Compare(other.name.Pair, f.name.Pair) })
	b.flows, b.holding = slices.Insert(b.flows, at, f), false
	if b.loop.Stop(&b.deadline); !b.isDialer {
		f.ping()
	}
	b.set.cfg.Log.Info("rail up", "peer", b.peer, "rail", f.pair.end.Name, "remote", f.pair.remote)
	b.changed()
}

// lose closes f, and has the others do what it has not. It calls no handler.
func (b *Bond) lose(f *flow, err error) {
	carried := f.state == carrying
	f.close()
	b.flows = slices.DeleteFunc(b.flows, func(other *flow) bool { return other == f })
	if p := f.pair; p == nil {
		b.first = nil
	} else if p.flow, p.err = nil, err; carried && b.h != nil {
		p.failures++
		p.end.total.Failures++
		b.set.cfg.Log.Warn("rail failed", "peer", b.peer, "rail", p.end.Name, "remote", p.remote, "error", err)
		b.add(wire.RecordDrop, f.name.Bytes(), nil)
	}
	if carried && len(b.flows) == 0 && b.first != nil {
		b.first.late, b.flows = false, append(b.flows, b.first)
	}
	if b.changed(); f.pair != nil && b.isDialer {
		f.pair.retry(carried)
	}
	if b.device != nil {
		b.device.recover(f)
	}
	switch {
	case len(b.flows) > 0 || b.closed:
	case carried:
		b.strand(err)
	case b.isDialer:
		b.review()
	}
}

// strand is for a stream whose last connection has ended with err.
func (b *Bond) strand(err error) {
	b.holding, b.cause = false, err
	if len(b.pairs) == 0 {
		b.fail(err)
		return
	}
	if b.h == nil && b.isDelivered() {
		b.failAfter(partFor, listen.Checks)
	} else {
		b.failAfter(graceFor, listen.Checks)
	}
	if b.isDialer {
		b.dialAll()
	}
}

// failAfter counts d in steps, so that time which this process spends stopped is one at most.
func (b *Bond) failAfter(d time.Duration, steps int) {
	if steps == 0 {
		b.fail(b.cause)
	} else {
		b.loop.After(&b.deadline, d/listen.Checks, func() { b.failAfter(d, steps-1) })
	}
}

// fail closes b, and says why from the loop.
func (b *Bond) fail(err error) {
	if b.closed {
		return
	}
	b.free()
	b.loop.Post(func() { b.report(err) })
}

// report tells whoever has b that it has ended.
func (b *Bond) report(err error) {
	h, done := b.h, b.drained
	switch b.h, b.drained = nil, nil; {
	case h != nil:
		h.Closed(err)
	case done == nil:
	case b.isDelivered():
		done(nil)
	default:
		if err == nil || errors.Is(err, io.EOF) {
			err = errno.ConnReset.With("the peer has closed without taking all that was sent")
		}
		done(err)
	}
}

// Traits implements [transport.Conn].
func (b *Bond) Traits() transport.Traits { return b.traits }

// Names returns those of the first connection.
func (b *Bond) Names() (local, remote string) { return b.names[0], b.names[1] }

// Detach is never called, since a stream is made on the worker that keeps it.
func (*Bond) Detach() {}

// Drain implements [transport.Drainer].
func (b *Bond) Drain(done func(error)) bool {
	if b.h == nil || b.holding {
		return false
	}
	if b.h, b.drained, b.unanswered = nil, done, 0; !b.closed {
		if b.device != nil {
			b.device.stop()
		}
		b.add(wire.RecordEnd, []byte{0}, nil)
		b.changed()
		b.linger()
	}
	return true
}

// linger closes b, which is draining, once the peer has all of it.
func (b *Bond) linger() {
	if b.chunks.Len() == 0 {
		b.fail(nil)
	} else if b.isDelivered() && len(b.flows) > 0 && !b.deadline.Running() {
		b.failAfter(partFor, listen.Checks)
	}
}

// Close implements [transport.Conn].
func (b *Bond) Close() {
	b.h, b.drained = nil, nil
	b.free()
}

// free tells the peer that b ends here, as far as that needs no waiting, and closes its connections.
func (b *Bond) free() {
	if b.closed {
		return
	}
	if b.holding {
		b.flows = append(b.flows, b.first)
	}
	for _, f := range b.flows {
		f.write(&wire.Record{Kind: wire.RecordEnd, At: b.end, Size: 1}, []byte{0})
	}
	b.closed, b.holding, b.flows = true, false, nil
	if b.first != nil {
		b.first.close()
	}
	for _, p := range b.pairs {
		if p != nil {
			p.close()
		}
	}
	if b.loop.Stop(&b.deadline); !b.isDialer {
		delete(b.set.invited, b.invite.ID)
	}
	b.loop.Stop(&b.ticker)
	b.dropChunks()
	if b.dropHeld(); b.device != nil {
		b.device.drop()
	}
}

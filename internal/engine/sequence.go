package engine

import (
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// A sequence decides which of a connection's operations begins next.
//
// They begin in the order posted, except that accesses pass a message that
// waits for credit or room. Answers and the parts of transfers take turns with them, and never wait for one.
// An ordered endpoint allows no passing, and also lets nothing begin behind an
// access that takes several frames, unless both are reads.
type sequence struct {
	queued, accesses, answers list.List[op]

	accessed     bool  // an op has begun
	isHalted     bool  // the peer takes no more messages
	turn         uint8 // of its own ops, answers and the parts of transfers
	fences       int   // in queued and accesses
	begun        int   // messages and accesses that have begun and not ended
	accessing    int   // of those, the accesses
	barriers     int   // of those, the ones that nothing may pass; and one while it is coming to rest
	readBarriers int   // of those, the reads
}

// enqueue puts the new op o in the list of stage s.
func (c *conn) enqueue(o *op, s stage) {
	c.ep.posts++
	o.order = c.ep.posts
	c.place(o, s)
	// Long messages gain too: their offers share a write, or their ends a packet.
	if !o.blocking && (s == queued || o.buf.Len <= link.CopyLimit) && c.mayHold(o.flags) {
		c.w.Hold(&c.Task)
	} else {
		c.Schedule()
	}
}

// HasUnbegun implements [session.Handler].
func (s *sequence) HasUnbegun() bool {
	return !s.queued.Empty() || !s.accesses.Empty() || !s.answers.Empty()
}

// HasSent implements [session.Handler].
func (c *conn) HasSent() bool { return c.accessed || c.Traffic.SentMessages > 0 }

// Bar implements [session.Handler].
func (c *conn) Bar(on bool) {
	if c.unqueued = 0; on {
		c.barriers++
	} else {
		c.barriers--
	}
}

// HandOver implements [session.Handler].
func (c *conn) HandOver(to session.Handler) {
	for o := c.oldest(); o != nil; o = c.oldest() {
		stage := o.stage
		c.unlink(o)
		connOf(to).place(o, stage)
	}
}

var errHalted = errno.Shutdown.With("the peer is draining, and takes no more messages")

// halt handles the Halt of a peer that drains. The answer is behind the last message that has begun.
func (c *conn) halt() error {
	if c.isHalted {
		return errno.Protocol.With("a second request to halt")
	}
	c.isHalted, c.takes, c.unqueued = true, c.takes&^request.Kinds, 0
	for o := range c.queued.All {
		c.failSend(o, errHalted)
	}
	c.Emit(&wire.Frame{Kind: wire.Halted})
	return nil
}

// isClear reports whether a new message would pass nothing that it must not.
func (s *sequence) isClear() bool { return s.queued.Empty() && s.accesses.Empty() && s.barriers == 0 }

// oldest returns the first message or access posted, or nil.
func (s *sequence) oldest() *op {
	m, a := s.queued.First(), s.accesses.First()
	if m == nil || a != nil && a.order < m.order {
		return a
	}
	return m
}

// next returns the op that may begin now, or nil.
func (c *conn) next() *op {
	if c.answers.Empty() && c.cutting.Empty() && c.part == nil {
		return c.nextOwn()
	}
	var o *op
	for tries := 0; tries < 3 && o == nil; tries++ {
		switch c.turn = (c.turn + 1) % 3; c.turn {
		case 0:
			o = c.nextOwn()
		case 1:
			o = c.answers.First()
		default:
			o = c.nextPart()
		}
	}
	return o
}

func (c *conn) nextOwn() *op {
	o := c.oldest()
	if spent := c.Credit.IsSpent() && !c.isHalted; o != nil && o.stage == queued && (spent || c.Link.Blocked) {
		if spent && c.Credit.Starve() {
			c.Traffic.CreditStalls++
		}
		if o = c.accesses.First(); c.ep.cfg.Ordered || c.fences > 0 {
			return nil
		}
	}
	switch {
	case o == nil, o.flags&Fence != 0 && (c.begun > 0 || c.Ledger.IsUnconfirmed()), o.stage == accessing && c.accessing >= maxAccessing:
		return nil
	case c.barriers > 0 && (c.barriers > c.readBarriers || !o.reads()):
		return nil
	case o.stage == accessing && o.blocks == nil && c.Link.Direct != nil:
		if o.lane = c.laneFor(o); o.lane == notYet {
			return nil
		}
	}
	return o
}

func (o *op) reads() bool { return o.flags&(RMA|Read) == RMA|Read }

// began counts in the message or access o, whose first frame has been decided.
func (c *conn) began(o *op) {
	o.begun, c.accessed = true, true
	c.Stamp()
	if o.flags&(RMA|Atomic) != 0 && o.whole == nil {
		long := c.isLong(o)
		o.barrier, o.inOrder = long && c.ep.cfg.Ordered, !long && c.Link.Mapper != nil
	}
	c.tally(o, 1)
}

func (c *conn) ended(o *op) {
	o.begun = false
	if c.tally(o, -1); c.HasUnbegun() || c.part != nil {
		c.Schedule()
	}
}

func (c *conn) tally(o *op, delta int) {
	s := &c.sequence
	if s.begun += delta; o.flags&(RMA|Atomic) != 0 {
		s.accessing += delta
	}
	if o.flags&Atomic != 0 {
		c.atomics[o.lane] += delta
	}
	if o.delegated && o.lane == byStream {
		c.delegated += delta
	}
	if o.inOrder {
		if c.inOrder += delta; !o.reads() {
			c.changing += delta
		}
	}
	if o.barrier {
		if s.barriers += delta; o.reads() {
			s.readBarriers += delta
		}
	}
}

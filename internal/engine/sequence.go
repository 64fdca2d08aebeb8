package engine

import (
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/list"
)

// A sequence decides which of a connection's operations begins next.
//
// They begin in the order posted, except that accesses pass a message that
// waits for credit or room. Answers and the parts of transfers take turns with them, and never wait for one.
// An ordered endpoint allows no passing, and also lets nothing begin behind an
// access that takes several frames, unless both are reads.
type sequence struct {
	queued, accesses, answers list.List[op]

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
		c.w.Hold(&c.task)
	} else {
		c.Schedule()
	}
}

// unbegun reports whether any op waits to begin.
func (s *sequence) unbegun() bool {
	return !s.queued.Empty() || !s.accesses.Empty() || !s.answers.Empty()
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
	if spent := c.credit.IsSpent() && !c.isHalted; o != nil && o.stage == queued && (spent || c.link.Blocked) {
		if spent && c.credit.Starve() {
			c.traffic.CreditStalls++
		}
		if o = c.accesses.First(); c.ep.cfg.Ordered || c.fences > 0 {
			return nil
		}
	}
	switch {
	case o == nil, o.flags&Fence != 0 && (c.begun > 0 || c.ledger.IsUnconfirmed()), o.stage == accessing && c.accessing >= maxAccessing:
		return nil
	case c.barriers > 0 && (c.barriers > c.readBarriers || !o.reads()):
		return nil
	case o.stage == accessing && o.blocks == nil && c.link.Direct != nil:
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
	c.stamp()
	if o.flags&(RMA|Atomic) != 0 && o.whole == nil {
		long := c.isLong(o)
		o.barrier, o.inOrder = long && c.ep.cfg.Ordered, !long && c.link.Mapper != nil
	}
	c.tally(o, 1)
}

func (c *conn) ended(o *op) {
	o.begun = false
	if c.tally(o, -1); c.unbegun() || c.part != nil {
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

package simulation

import (
	"context"
	"math"
	"slices"

	"github.com/weft-fabric/weft/internal/engine"
)

// newReceive returns a receive with a random pattern.
func (s *schedule) newReceive(e *endpoint, flags engine.Flags) *op {
	from := e.seat.partner
	if s.chance(35) {
		from = s.peerOf(e)
	}
	o := s.newOp(receiving, e, from, flags)
	if s.chance(75) {
		o.Flags, o.Tag, o.Ignore = flags|engine.Tagged, s.Rand.Uint64N(4), oneOf[uint64](s, 0, 0, 1, 2, math.MaxUint64)
	}
	return o
}

func (s *schedule) withRoom(o *op) *op {
	s.use(o, s.mem.blank(oneOf(s, s.largest, s.largest, s.size())))
	return o
}

func (s *schedule) postReceive(o *op) bool { return s.post(o, o.e.PostRecv) }

func blockingReceive(ctx context.Context, o *op) engine.Entry {
	return o.e.recvEntry(ctx, &o.Request, nil)
}

// recvEntry returns the outcome of a blocking receive or probe as a completion.
func (e *endpoint) recvEntry(ctx context.Context, r *engine.Request, claimed *engine.Claimed) engine.Entry {
	var m engine.Message
	entry := outcome(e.Recv(ctx, r, &m, claimed))
	entry.From, entry.Tag, entry.Data, entry.Len, entry.Overflow, entry.Buf, entry.Flags = m.From, m.Tag, m.Data, m.Len, m.Overflow, m.Buf, m.Flags
	if claimed != nil {
		entry.Context = claimed.ID
	}
	return entry
}

func (s *schedule) receive(e *endpoint) {
	if s.chance(15) {
		s.call(e, func() *op { return s.withRoom(s.newReceive(e, 0)) }, blockingReceive)
	} else if e.phase < closing {
		s.postReceive(s.withRoom(s.newReceive(e, 0)))
	}
}

func (s *schedule) multiReceive(e *endpoint) {
	if e.phase < closing {
		s.postReceive(s.withRoom(s.newReceive(e, engine.MultiRecv)))
	}
}

func (s *schedule) peek(e *endpoint) {
	if e.phase < closing {
		s.postReceive(s.newReceive(e, engine.Peek|oneOf(s, 0, engine.Claim, engine.Claim, engine.Discard)))
	}
}

// probe waits for a message and claims it.
func (s *schedule) probe(e *endpoint) {
	s.call(e, func() *op { return s.newReceive(e, 0) }, func(ctx context.Context, o *op) (entry engine.Entry) {
		r := o.Request
		o.Flags |= engine.Peek | engine.Claim // which is how it is to be judged
		entry = e.recvEntry(ctx, &r, new(engine.Claimed))
		return entry
	})
}

// redeem receives or discards the latest message that e has claimed.
func (s *schedule) redeem(e *endpoint) {
	if _, room := e.Room(); len(e.claims) == 0 || e.phase >= closing || room == 0 {
		return
	}
	claim := e.claims[len(e.claims)-1]
	e.claims = e.claims[:len(e.claims)-1]
	prepare := func() *op {
		o := s.newOp(receiving, e, nil, claim.Flags&engine.Tagged|engine.Claim|oneOf(s, 0, 0, engine.Discard))
		o.Context, o.claimed = claim.Context, claim.claimed
		return s.withRoom(o)
	}
	if claim.blocking {
		s.call(e, prepare, blockingReceive)
		return
	}
	o := prepare()
	s.byContext[o.Context] = o
	s.postReceive(o)
}

// drain redeems e's claims and receives what waits, as far as its queue has room.
// It reports whether there was anything.
func (s *schedule) drain(e *endpoint) bool {
	found := len(e.claims) > 0
	for range slices.Clone(e.claims) {
		s.redeem(e)
	}
	for _, tagged := range []engine.Flags{0, engine.Tagged} {
		anything := func(flags engine.Flags) *op {
			o := s.newOp(receiving, e, e.seat.partner, flags|tagged)
			if tagged != 0 {
				o.Ignore = math.MaxUint64
			}
			return o
		}
		for s.postReceive(anything(engine.Peek)) {
			seen := len(e.sightings)
			s.reap(e.process, math.MaxInt)
			i := slices.IndexFunc(e.sightings[seen:], func(x sighting) bool { return x.receive == s.ops[len(s.ops)-1] })
			if i < 0 {
				break
			}
			o := anything(0)
			s.use(o, s.mem.blank(len(e.sightings[seen+i].send.buf)))
			s.postReceive(o)
			found = true
		}
	}
	return found
}

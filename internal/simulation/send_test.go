package simulation

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine"
)

const ackFlags = engine.TransmitComplete | engine.DeliveryComplete

// An envelope is what every entry says of a message. No two messages to one
// seat have the same, so even an empty or canceled receive names its message.
type envelope struct {
	flags     engine.Flags
	tag, data uint64
	length    int
}

// A message is the fate of a send.
type message struct {
	taker   *op       // the receive that has consumed it
	to      *endpoint // who held the seat when it was posted
	excused bool      // from arriving
}

func (s *schedule) newSend(e *endpoint, to *seat, size int, flags engine.Flags) *op {
	o := s.newOp(sending, e, to, flags)
	if o.to = to.holder; s.chance(75) {
		o.Flags, o.Tag = flags|engine.Tagged, s.Rand.Uint64N(4)
	}
	env := envelope{flags: o.Flags & engine.Tagged, tag: o.Tag, length: size}
	if to.messages[env] != nil || s.chance(10) {
		o.Flags, o.Data = o.Flags|engine.RemoteData, uint64(o.number)
		env.flags, env.data = env.flags|engine.RemoteData, o.Data
	}
	to.messages[env] = o
	s.use(o, s.mem.clone(payload(o.number, size)))
	return o
}

func (s *schedule) sendFlags(size int) engine.Flags {
	flags := oneOf(s, 0, 0, 0, 0, 0, 0, engine.More, engine.Fence, engine.TransmitComplete, engine.DeliveryComplete)
	if size <= injectSize && flags&ackFlags == 0 {
		flags |= oneOf(s, 0, 0, 0, engine.Inject, engine.Inject|engine.Silent)
	}
	return flags
}

func (s *schedule) send(e *endpoint) {
	to, size := s.peerOf(e), s.size()
	if s.chance(90) {
		s.postSend(e, to, size, s.sendFlags(size))
		return
	}
	s.call(e, func() *op { return s.newSend(e, to, size, oneOf(s, 0, engine.DeliveryComplete)) },
		func(ctx context.Context, o *op) engine.Entry { return outcome(e.Send(ctx, &o.Request, 0)) })
}

func (s *schedule) postSend(e *endpoint, to *seat, size int, flags engine.Flags) bool {
	if e.phase >= closing {
		return false
	}
	o := s.newSend(e, to, size, flags)
	return s.post(o, e.PostSend)
}

// flood sends more than a peer's reserve, and more than a small budget.
func (s *schedule) flood(e *endpoint) {
	to, limit := s.peerOf(e), oneOf(s, 64, 64, injectSize, min(s.Net.Traits.Eager, 2000))
	for n := 30 + s.Rand.IntN(50); n > 0 && len(s.ops) < 250; n-- {
		size, flags := s.Rand.IntN(limit), engine.Flags(0)
		if s.chance(10) {
			flags = s.sendFlags(size)
		}
		if !s.postSend(e, to, size, flags) {
			return
		}
	}
}

func (s *schedule) sent(o *op) {
	switch {
	case o.failure == nil && o.is(engine.Silent):
		fail("%v reported success", o)
	case o.failure == nil:
		o.checkFence()
	case o.hadNoEffect() && o.taker != nil:
		fail("%v is said to have had no effect, but %v got it", o, o.taker)
	default:
		o.checkExplained(o.peer, o.failure.Err)
	}
}

// checkFence checks that o, which has succeeded, did not pass what it was to wait for.
func (o *op) checkFence() {
	if !o.is(engine.Fence) || o.e.troubleWith(o.peer) != 0 {
		return
	}
	for _, other := range o.e.pending {
		if other.number < o.number && other.peer == o.peer && other.kind != receiving && !other.blocking {
			fail("%v ended before %v", o, other)
		}
	}
}

// owed reports whether the send o has been reported sent, and is yet to be
// received although nothing can have destroyed it.
func (o *op) owed() bool {
	if o.kind != sending || o.taker != nil || o.excused || o.failure != nil || !o.ended && !o.is(engine.Silent) {
		return false
	}
	// An acknowledged message is with the receiver, whatever happens to the rest.
	unsafe := o.e.unsure || o.e.linkTrouble(o.peer) != 0
	// With a new holder of the seat, there is no telling which one it went to.
	return o.to.phase < closing && o.peer.trouble&replaced == 0 && (!unsafe || o.is(ackFlags))
}

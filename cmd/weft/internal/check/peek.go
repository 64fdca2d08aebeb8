package check

import (
	"context"

	"github.com/weft-fabric/weft"
)

// peeked is what the message is like that the cases here look at.
const peeked = tagged | withData | unexpected

func peekOperations() []operation {
	row := func(name string, styles []style, serve func(*side)) operation {
		return operation{name: name, sizes: sizesUpTo(largest), styles: styles, script: script{weft.CapTagged, peeked.send, serve}}
	}
	// Only a completion can tell what a posted peek has found.
	return []operation{
		row("peek-claim", reportingStyles, peekAndClaim),
		row("peek-discard", reportingStyles, peekAndDiscard),
		row("probe", onlyBlocking, probe),
	}
}

// peek posts a receive without a buffer, which is to describe the message.
func (s *side) peek(flags weft.Flags) {
	op := weft.Op{Tag: s.tag(peeked), Context: s.seed, Flags: weft.Tagged | flags}
	s.start(s.recvCall(), op, weft.Completion{Message: s.arrived(peeked)})
	s.await()
}

// peekInVain checks that a peek for the tag finds nothing.
func (s *side) peekInVain(tag uint64) {
	want := weft.Completion{Err: weft.ErrNoMessage, Message: weft.Message{Tag: tag, Flags: weft.Recv | weft.Tagged}}
	s.start(s.recvCall(), weft.Op{Tag: tag, Flags: weft.Tagged | weft.Peek}, want)
	s.await()
}

func peekAndClaim(s *side) {
	room := s.buffer(s.layout(1), nil, 0)
	s.post(peeked, func() { s.peek(weft.Peek) })
	s.peekInVain(s.tag(peeked) + 1)
	s.peek(weft.Peek | weft.Claim)
	s.peekInVain(s.tag(peeked))
	op := room.op(weft.Tagged | weft.Claim)
	op.Context = s.seed
	s.start(s.recvCall(), op, weft.Completion{Message: s.arrived(peeked)})
	s.await()
	s.verify("received data", room, s.payload())
}

func peekAndDiscard(s *side) {
	s.post(peeked, func() {
		if s.seed>>32%2 == 0 {
			s.peek(weft.Peek | weft.Discard)
		} else {
			s.peek(weft.Peek | weft.Claim)
			s.peek(weft.Claim | weft.Discard)
		}
	})
	s.peekInVain(s.tag(peeked))
}

func probe(s *side) {
	room, want := s.buffer(s.layout(1), nil, 0), weft.Completion{Message: s.arrived(peeked)}
	s.tell(note{})
	pending, err := s.ep.Probe(s.ctx, s.peer, s.tag(peeked), 0)
	s.check("probe", compare(weft.Completion{Message: pending.Message, Err: err}, want))
	redeem := func(ctx context.Context, op *weft.Op) (weft.Message, error) {
		if room.OnDevice() {
			return pending.RecvDevice(ctx, op.Device)
		}
		return pending.Recv(ctx, op.Buf)
	}
	s.start(call{event: weft.Recv, block: redeem}, room.op(0), want)
	s.await()
	s.verify("received data", room, s.payload())
}

package check

import (
	"errors"
	"fmt"

	"github.com/weft-fabric/weft"
)

// begin readies the link for a case. Under selective completion it also trades a
// message that asks for no completion, and returns the function that verifies it.
func (s *side) begin() (verifyQuiet func()) {
	for _, c := range s.counters {
		c.Set(0)
		c.SetErrors(0)
	}
	if s.Completion != selective {
		return func() {}
	}
	data := payload(^s.seed, 8)
	room := s.buffer(newLayout(s.seed, len(data), 1, 1), nil, onHost)
	s.check("post receive", s.ep.PostRecv(&weft.Op{Buf: room.bytes(), Peer: s.peer}))
	s.check("post send", s.ep.PostSend(&weft.Op{Buf: data, Peer: s.peer}))
	return func() { s.verify("unreported receive", room, data) }
}

// settle checks that a script has left nothing behind, and what it has counted.
func (s *side) settle() {
	s.await()
	s.pollUntil("wait for unreported operations", s.drained)
	if s.Completion == counter {
		s.awaitCounters()
	}
	for event, c := range s.counters {
		if got, want := (count{c.Value(), c.Errors()}), s.counts[event]; got != want {
			s.check("counter of "+event.String(), fmt.Errorf("%+v instead of %+v", got, want))
		}
	}
	var extra [1]weft.Completion
	if s.cq.Poll(extra[:]) > 0 {
		s.check("completion", stray(extra[0]))
	}
	if s.waiting(0) || s.script.needs&weft.CapTagged != 0 && s.waiting(weft.Tagged) {
		s.check("peek", errors.New("a message is left over"))
	}
}

// waiting reports whether a message of the given kind waits for a receive.
func (s *side) waiting(kind weft.Flags) bool {
	op := weft.Op{Peer: s.peer, Flags: kind | weft.Peek}
	if kind == weft.Tagged {
		op.Ignore = ^uint64(0)
	}
	_, err := s.ep.RecvOp(s.ctx, &op)
	return !errors.Is(err, weft.ErrNoMessage) && s.check("peek", err)
}

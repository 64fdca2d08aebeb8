package check

import (
	"cmp"
	"context"
	"errors"

	"github.com/weft-fabric/weft"
)

func messageOperations() (operations []operation) {
	for _, arrival := range []traits{0, unexpected} {
		add := func(name string, t traits) {
			t |= arrival
			operations = append(operations, t.row(name, script{initiate: t.send, serve: t.receive}))
		}
		add("send", 0)
		add("tagged", tagged)
		add("scatter", tagged|scattered)
		add("inject", injected)
		add("data", tagged|withData)
		add("truncate", tagged|truncated)
		add("alloc", tagged|allocated)
		operations = append(operations, multiRecvOperation(arrival))
	}
	return append(operations, peekOperations()...)
}

func (s *side) sendCall() call {
	return call{"send", weft.Send, s.ep.PostSend, func(ctx context.Context, op *weft.Op) (weft.Message, error) {
		return weft.Message{}, s.ep.SendOp(ctx, op)
	}}
}

func (s *side) recvCall() call { return call{"receive", weft.Recv, s.ep.PostRecv, s.ep.RecvOp} }

// tag returns that of the case's message.
func (s *side) tag(t traits) uint64 {
	if t&tagged == 0 {
		return 0
	}
	return s.seed
}

// arrived describes the case's message as its receiver is to see it.
func (s *side) arrived(t traits) weft.Message {
	m := weft.Message{From: s.peer, Tag: s.tag(t), Len: s.Size, Flags: weft.Recv | cmp.Or(t.kind(), weft.Untagged)}
	if t&withData != 0 {
		m.Data, m.Flags = s.remoteData(), m.Flags|weft.RemoteData
	}
	return m
}

// provesDelivery reports whether the sender's completion is to mean that the
// receive has ended.
func (s *side) provesDelivery(t traits) bool {
	return s.Completion == deliveryComplete && t&unexpected == 0
}

func (t traits) send(s *side) {
	pieces := 1
	if t&scattered != 0 {
		pieces = s.ep.Info().Tx.IOVLimit
	}
	source := s.buffer(s.layout(pieces), s.payload(), t)
	op := source.op(t.flags())
	op.Tag = s.tag(t)
	s.hear()
	s.transmit(t, s.sendCall(), source, op, weft.Completion{Message: weft.Message{Tag: op.Tag, Len: s.Size, Flags: weft.Send | cmp.Or(t.kind(), weft.Untagged)}})
	if s.provesDelivery(t) {
		s.tell(note{})
	}
}

func (t traits) receive(s *side) {
	if s.overInjected(t) {
		s.tell(note{})
		return
	}
	want := weft.Completion{Message: s.arrived(t)}
	size, pieces := s.Size+int(s.seed>>32%2)*guard, 1 // just enough, or room to spare
	if t&truncated != 0 {
		size = [...]int{s.Size - 1, s.Size / 2}[s.seed>>32%2]
		want.Len, want.Overflow, want.Err = size, s.Size-size, weft.ErrTruncated
	}
	if t&scattered != 0 {
		pieces = s.ep.Info().Rx.IOVLimit
	}
	room := s.buffer(newLayout(^s.seed, size, pieces, 1), nil, t)
	op := room.op(t.kind())
	if pieces == 1 && !room.OnDevice() {
		want.Buf = op.Buf[:want.Len]
	}
	if t&tagged != 0 {
		op.Ignore = 0xff << (s.seed >> 40 % 57)
		op.Tag = want.Tag ^ op.Ignore
	}

	s.post(t, func() { s.start(s.recvCall(), op, want) })
	if s.provesDelivery(t) {
		if s.hear(); !s.drained() {
			s.check("receive", errors.New("not over, though the sender was told of delivery"))
		}
	}
	s.await()
	s.verify("received data", room, s.payload()[:want.Len])
}

// post has a receive posted before the sender starts, or after its message has come.
func (s *side) post(t traits, receive func()) {
	if t&unexpected == 0 {
		receive()
		s.tell(note{})
		return
	}
	s.tell(note{})
	s.pollUntil("wait for a message to arrive", func() bool { return s.waiting(t.kind()) })
	receive()
}

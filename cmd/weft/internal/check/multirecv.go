package check

import (
	"fmt"
	"slices"

	"github.com/weft-fabric/weft"
)

func multiRecvOperation(arrival traits) operation {
	o := arrival.row("multirecv", script{weft.CapMultiRecv, sendSeveral, arrival.receiveSeveral})
	o.styles = reportingStyles // only completions say where the messages are
	return o
}

// several returns the messages for one buffer. The last is long enough to keep
// the buffer posted until it comes.
func (s *side) several() [][]byte {
	return [][]byte{s.payload(), payload(s.seed+1, s.Size/2), payload(s.seed+2, s.ep.MinMultiRecv()+1)}
}

func sendSeveral(s *side) {
	s.hear()
	messages := s.several()
	sources := make([]buffer, len(messages))
	for i, data := range messages {
		sources[i] = s.buffer(newLayout(s.seed, len(data), 1, 1), data, 0)
		op := sources[i].op(weft.RemoteData)
		op.Data = uint64(i)
		s.start(s.sendCall(), op, weft.Completion{Message: weft.Message{Len: len(data), Flags: weft.Send | weft.Untagged}})
	}
	s.await()
	for i, data := range messages {
		s.reuse(sources[i], data)
	}
}

func (t traits) receiveSeveral(s *side) {
	messages := s.several()
	all := slices.Concat(messages...)
	// What is left over is just too little for the buffer to stay.
	room := s.buffer(newLayout(s.seed, len(all)+s.ep.MinMultiRecv()-1, 1, 1), nil, 0)
	op := room.op(weft.MultiRecv | s.Completion.flags(weft.Recv))
	op.Peer, op.Context = s.peer, s.seed
	s.post(t, func() { s.check("post receive", s.ep.PostRecv(&op)) })

	due, rest := map[uint64]weft.Message{}, op.Buf
	for i, data := range messages {
		due[uint64(i)] = weft.Message{From: s.peer, Data: uint64(i), Len: len(data), Buf: rest[:len(data)], Flags: weft.Recv | weft.Untagged | weft.RemoteData}
		rest = rest[len(data):]
	}
	s.await()
	// Messages may complete in any order, and the release with the last or after it.
	for released := false; !released && s.err == nil; {
		got := s.next()
		released, got.Flags = got.Flags&weft.MultiRecv != 0, got.Flags&^weft.MultiRecv
		switch want, ok := due[got.Data]; {
		case got.Context == op.Context && got.Flags == 0:
			s.check("completion", got.Err)
		case got.Context == op.Context && ok:
			s.check("completion", compare(got, weft.Completion{Message: want}))
			delete(due, got.Data)
		default:
			s.check("completion", stray(got))
		}
	}
	if len(due) > 0 {
		s.check("completion", fmt.Errorf("the buffer was released with %d messages to come", len(due)))
	}
	s.verify("received data", room, all)
}

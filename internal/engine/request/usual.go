package request

import (
	"math"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// Usual remembers the last request that a side has admitted, and that needed nothing special.
// Most are like the one before, and need no more checks than that. The zero value is like none.
type Usual struct {
	Flags           Flags  // as in effect
	asked, defaults Flags  // as given
	noTag           uint64 // the bits that a tag must not have
	size            int    // of the queue

	Queues *match.Queues // of a receive

	// Of a send.
	Kind    wire.Flags
	Header  uint8
	Longest int
}

// remember makes r the usual request. Room in a shared queue is never taken for granted.
func (s *Side) remember(r *Request, defaults, flags Flags) {
	if s.Usual = (Usual{asked: r.Flags, defaults: defaults, Flags: flags, noTag: noTag(flags)}); s.Shared == nil {
		s.Usual.size = s.limits.Size
	}
}

// RememberRecv makes r, which has been admitted with the given flags and is for q, the usual request.
func (s *Side) RememberRecv(r *Request, defaults, flags Flags, q *match.Queues) {
	s.remember(r, defaults, flags)
	s.Usual.Queues = q
}

// RememberSend is likewise.
func (s *Side) RememberSend(r *Request, defaults, flags Flags) {
	s.remember(r, defaults, flags)
	u := &s.Usual
	u.Kind, u.Header, u.Longest = WireFlags(flags), uint8(wire.PlainSize(WireFlags(flags))), math.MaxInt
	if r.flags(defaults)&Inject != 0 {
		// Whether that is in effect depends on the length.
		if u.Longest = s.rules.InjectSize; flags&Inject == 0 {
			u.size = 0
		}
	}
}

// IsUsual reports whether r is like the last request, is plain, and has room.
func (s *Side) IsUsual(r *Request, defaults Flags) bool {
	return uint64(defaults^s.Usual.defaults)|s.Usual.differs(r) == 0 && s.Used < s.Usual.size
}

// differs returns zero if r, under the same defaults, is like u and plain.
func (u *Usual) differs(r *Request) uint64 {
	return uint64(r.Flags^u.asked) | (r.Tag|r.Ignore)&u.noTag | uint64(len(r.Bufs)|memory.LenOf(&r.Device)) | sys.Address(r.Counter)
}

// Run returns the requests at the start of rs that are like u, have one peer, and are not too long.
func (u *Usual) Run(rs []Request, longest int) []Request {
	for i := range rs {
		if r := &rs[i]; u.differs(r)|uint64(r.Peer^rs[0].Peer)|sys.Address(r.Trigger) != 0 || len(r.Buf) > longest {
			return rs[:i]
		}
	}
	return rs
}

// Pack builds the frames that fit in room, and returns their number and their size.
func (u *Usual) Pack(room []byte, rs []Request) (n int, size uint32) {
	for ; n < len(rs); n++ {
		r, at := &rs[n], size
		if int(at)+wire.MaxPlain+len(r.Buf) > len(room) {
			break
		}
		wire.PutPlain((*[wire.MaxPlain]byte)(room[at:]), u.Kind, len(r.Buf), r.Tag, r.Data)
		at += uint32(u.Header)
		size = at + uint32(len(r.Buf))
		sys.CopyTo(room, at, r.Buf)
	}
	return n, size
}

// Post fills room with the usual receives at the start of rs that have one peer, and returns how many.
func (s *Side) Post(rs []Request, room []match.Receive, from *match.Source) (n int) {
	u := &s.Usual
	rs = rs[:min(len(rs), len(room), u.size-s.Used)]
	for room = room[:len(rs)]; n < len(rs); n++ {
		r, posted := &rs[n], &room[n]
		if u.differs(r)|uint64(r.Peer^rs[0].Peer)|sys.Address(r.Trigger) != 0 {
			break
		}
		posted.Tag, posted.Ignore, posted.Context, posted.Flags, posted.From, posted.Buf = r.Tag, r.Ignore, r.Context, uint64(u.Flags), from, r.Buf
	}
	s.Used += n
	return n
}

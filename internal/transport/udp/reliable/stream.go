// Package reliable makes a byte stream of datagrams that may be lost, reordered
// and repeated. It is handed the time and does no I/O.
//
// Losses are found as in QUIC (RFC 9002). The window is CUBIC's (RFC 9438), less
// its answer to losses that no queue explains.
// A receiver consumes what is in order at once, so the peer's window is a constant.
package reliable

import (
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// Time is any monotonic clock's reading, which is above zero. Zero is never.
type Time = time.Duration

// earliest returns the earlier of two times.
func earliest(a, b Time) Time {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// A Stream is one end of a connection.
type Stream struct {
	sender
	receiver
}

// Init readies s for a peer that has the given terms, and that has been told of
// window. Out-of-order bytes are paid from *budget, and the peer counts in crowd.
func (s *Stream) Init(peer wire.Terms, window int, rtt time.Duration, budget *int, crowd *Crowd) {
	s.init(peer, rtt)
	s.receiver = receiver{window: uint64(window), budget: budget, crowd: crowd, maxRuns: wire.MaxRanges}
}

var errImpossible = errno.Protocol.With("an acknowledgement of what was not sent")

// Handle takes a Data or Ack packet, and returns the bytes of it that are next in
// the stream. After those, Next may have more.
func (s *Stream) Handle(now Time, p *wire.Packet) ([]byte, error) {
	if !s.acknowledged(now, p) {
		return nil, errImpossible
	}
	if p.Kind != wire.PacketData {
		return nil, nil
	}
	return s.arrived(now, p), nil
}

// Append appends the next packet that is due to b, which has room for PacketSize
// more. It returns b as it is if there is none.
func (s *Stream) Append(now Time, b []byte, id uint64) []byte {
	if s.ackDue(now) && len(s.runs) > 0 {
		return s.AppendAck(now, b, id)
	}
	r, flags, ok := s.choose(now)
	switch {
	case ok:
		p := wire.Packet{Kind: wire.PacketData, Flags: flags, ID: id, Number: s.number, Offset: r.Start}
		s.report(now, &p)
		return s.store.appendTo(wire.AppendPacket(b, &p), r.Start, min(r.End, s.store.end))
	case s.ackDue(now):
		return s.AppendAck(now, b, id)
	}
	return b
}

// HasMore reports false if Append has nothing but what Deadline tells of.
func (s *Stream) HasMore() bool { return s.sent != s.end() || s.lost.Len() > 0 }

// IsDue reports false if Append is sure to have nothing.
func (s *Stream) IsDue(now Time) bool {
	at := s.Deadline()
	return s.HasMore() || at != 0 && at <= now
}

// AppendAck appends an Ack, whether one is due or not.
func (s *Stream) AppendAck(now Time, b []byte, id uint64) []byte {
	var ranges [wire.MaxRanges]wire.Range
	p := wire.Packet{Kind: wire.PacketAck, ID: id, Ranges: s.appendRanges(ranges[:0])}
	s.report(now, &p)
	return wire.AppendPacket(b, &p)
}

// Restart forgets what has come before its turn, so that only later packets count, and
// leaves room in each for overhead. It returns how far the two streams have got.
func (s *Stream) Restart(overhead int) (written, read uint64) {
	s.dropRuns()
	s.overhead, s.maxRuns, s.last, s.front = overhead, wire.MaxRanges-(overhead+7)/8, 0, s.next
	return s.store.end, s.next
}

// Deadline returns when Append is next to be called even if nothing happens.
func (s *Stream) Deadline() Time { return earliest(s.ackAt, s.deadline()) }

// Trim gives back what an idle stream has no use for.
func (s *Stream) Trim() { s.store.trim() }

// Release gives back the memory of s, which is not to be used again.
func (s *Stream) Release() {
	s.store.discard(s.store.end)
	s.Trim()
	s.Refuse()
}

package reliable

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// reorderPackets is how many later packets must have arrived for one to count as lost.
	reorderPackets = 3
	// maxProbeGap bounds the doubling of the time between probes, so that a link
	// that heals is soon found to have.
	maxProbeGap = 500 * time.Millisecond
	// minBacklog and maxBacklog bound what is taken ahead of acknowledgements.
	minBacklog, maxBacklog = 256 << 10, 4 << 20
	// shortPath is above the round trip of a full backlog at the speed of one core.
	shortPath = 2 * time.Millisecond
	// topSpeed, in bytes a microsecond, is several times what one core can send.
	topSpeed = 25_000
	// burstPackets is the length from which a flight asks for its end to be acknowledged at once.
	burstPackets = 4
)

// A flight is a Data packet whose fate is not known.
type flight struct {
	wire.Range
	sentAt Time
	weight int // what it counts for in the window
}

type sender struct {
	store    store
	window   int
	closed   bool
	overhead int // what the caller adds to each packet

	acked, sent uint64       // offsets, in which the end of the stream is a byte
	ranges      []wire.Range // that the peer has beyond acked
	early       int          // the bytes in those
	lost        list.FIFO[wire.Range]

	number   uint32            // of the last packet
	latest   uint32            // of the last that the peer has reported
	flights  list.FIFO[flight] // up to number, without gaps
	inFlight int
	urgent   bool // the last packet was
	probes   int  // sent since there was last any news
	lossAt   Time // when the first flight will count as lost
	pacedTo  Time // when the pacer lets the next packet go, if one waits for that

	rtt        rtt
	congestion congestion
	allowed    allowance
	pacer      pacer
	sizer

	// Resent counts the packets that have been sent again.
	Resent uint64
}

func (s *sender) init(peer wire.Terms, rtt time.Duration) {
	*s = sender{window: min(peer.Window, maxBacklog)}
	s.rtt.sample(rtt, 0)
	s.sizer.init(min(peer.Packet, wire.MaxPacket))
	s.congestion.init(s.PacketSize())
}

// Room returns how much Write would take.
func (s *sender) Room() int {
	if s.closed {
		return 0
	}
	limit := max(2*s.flightLimit(), minBacklog)
	if s.rtt.smoothed < shortPath {
		// There the congestion window outgrows the cache, which only slows the copies.
		limit = min(limit, minBacklog+topSpeed*int(s.rtt.least.Microseconds()))
	}
	// What waits at the peer for a lost packet must not hold up the rest.
	return max(min(limit+s.early, s.window)-s.store.len(), 0)
}

// Write takes a prefix of b, and returns its length.
func (s *sender) Write(b []byte) int {
	b = b[:min(len(b), s.Room())]
	s.store.add(b)
	return len(b)
}

// Reserve returns room for at least n bytes where they are kept until the peer has them, or nil. That
// is the caller's until Commit or Close, even after Release.
func (s *sender) Reserve(n int) []byte {
	most := s.Room()
	if n > min(most, chunkSize) {
		return nil
	}
	room := s.store.reserve(n)
	return room[:min(len(room), most)]
}

// Commit is Write for the first n bytes of that.
func (s *sender) Commit(n int) { s.store.commit(n) }

// Lend is Write that keeps b itself, until the peer has it or Reclaim.
func (s *sender) Lend(b []byte) int {
	b = b[:min(len(b), s.Room())]
	s.store.borrow(b)
	return len(b)
}

// Reclaim ends the loans of all but the last n bytes that have been taken.
func (s *sender) Reclaim(n int) { s.store.giveBack(s.store.end - uint64(n)) }

// Close ends the stream after what has been written.
func (s *sender) Close() { s.closed, s.store.reserved = true, false }

// Delivered reports whether the peer has all that has been written.
func (s *sender) Delivered() bool { return s.store.len() == 0 }

// Undelivered returns how many bytes it lacks.
func (s *sender) Undelivered() int { return s.store.len() }

// Finished reports whether it also knows that the stream has ended.
func (s *sender) Finished() bool { return s.acked > s.store.end }

func (s *sender) end() uint64 {
	if s.closed {
		return s.store.end + 1
	}
	return s.store.end
}

// acknowledged takes the news in p, and reports false if it cannot be true.
func (s *sender) acknowledged(now Time, p *wire.Packet) bool {
	if p.Acked > s.sent || int32(p.Latest-s.number) > 0 || len(p.Ranges) > 0 && p.Ranges[len(p.Ranges)-1].End > s.sent {
		return false
	}
	if p.Acked > s.acked {
		s.acked, s.probes = p.Acked, 0
		s.store.discard(min(p.Acked, s.store.end))
		s.ranges = slices.DeleteFunc(s.ranges, func(r wire.Range) bool { return r.Start <= s.acked })
	}
	news := int32(p.Latest - s.latest)
	if news >= 0 && p.Kind == wire.PacketAck && p.Acked == s.acked {
		s.ranges = append(s.ranges[:0], p.Ranges...)
	}
	s.early = 0
	for _, r := range s.ranges {
		s.early += int(r.End - r.Start)
	}
	if news > 0 {
		if i := s.flights.Len() - 1 - int(s.number-p.Latest); i >= 0 && p.Delay < math.MaxUint16 {
			sentAt := s.flights.At(i).sentAt
			s.rtt.sample(now-sentAt, time.Duration(p.Delay)*time.Microsecond)
			s.congestion.timed(now, sentAt, &s.rtt, s.PacketSize())
		}
		s.latest, s.probes = p.Latest, 0
	}
	if news >= 0 {
		s.allot(p.Crowd)
	}
	s.settle(now)
	return true
}

// missing returns the first stretch of r that the peer is not known to have.
func (s *sender) missing(r wire.Range) (wire.Range, bool) {
	r.Start = max(r.Start, s.acked)
	if len(s.ranges) > 0 {
		i := sort.Search(len(s.ranges), func(i int) bool { return s.ranges[i].End > r.Start })
		if i < len(s.ranges) && s.ranges[i].Start <= r.Start {
			r.Start = s.ranges[i].End
			i++
		}
		if i < len(s.ranges) {
			r.End = min(r.End, s.ranges[i].Start)
		}
	}
	return r, r.Start < r.End
}

// settle decides the fate of flights, oldest first, as far as it can be told.
func (s *sender) settle(now Time) {
	busy, delivered := 2*s.inFlight >= s.congestion.cwnd, 0
	for s.lossAt = 0; s.flights.Len() > 0; s.inFlight -= s.flights.Pop().weight {
		f := s.flights.At(0)
		overtaken := int(int32(s.latest-s.number)) + s.flights.Len() - 1
		if _, missing := s.missing(f.Range); !missing {
			s.congestion.arrived(f.weight)
			if s.delivered(s.sizeOf(f)); f.sentAt > s.congestion.reducedAt {
				delivered += f.weight
			}
			continue
		}
		if overtaken < 0 {
			break
		}
		if due := f.sentAt + s.rtt.lossDelay(); overtaken < reorderPackets && now < due {
			s.lossAt = due
			break
		}
		if n := s.lost.Len(); n > 0 && s.lost.At(n-1).End == f.Start {
			s.lost.At(n - 1).End = f.End
		} else {
			s.lost.Push(f.Range)
		}
		s.congestion.lost(now, f.sentAt, s.PacketSize(), s.rtt.last)
		s.sizer.lost(now, s.sizeOf(f), s.inCrowd())
	}
	if busy && delivered > 0 {
		s.congestion.grow(now, delivered, s.PacketSize(), s.rtt.smoothed)
	}
}

func (s *sender) probeAt() Time {
	if s.flights.Len() == 0 {
		return 0
	}
	wait := s.rtt.timeout()
	if !s.urgent {
		wait += 2 * ackDelay // the peer's timer may be as late again
	}
	return s.flights.At(s.flights.Len()-1).sentAt + max(min(wait<<min(s.probes, 20), maxProbeGap), wait)
}

func (s *sender) deadline() Time { return earliest(earliest(s.lossAt, s.pacedTo), s.probeAt()) }

// choose returns what the next packet is to carry, if one may go now, and counts it as sent.
func (s *sender) choose(now Time) (r wire.Range, flags wire.PacketFlags, ok bool) {
	if s.lossAt != 0 && now >= s.lossAt {
		s.settle(now)
	}
	s.pacedTo = 0
	s.review(now)
	size, window := s.PacketSize(), s.flightLimit()
	switch at := s.probeAt(); {
	case at != 0 && now >= at:
		r, flags = s.probe(), wire.PacketUrgent
	case s.lost.Len() == 0 && s.sent == s.end(), s.inFlight >= window:
		return r, 0, false
	default:
		if s.pacer.left == 0 {
			if s.pacedTo = s.pacer.next(now, s.pace(), min(cmp.Or(s.allowed.turn, quantum(s.rtt.least)), window)); s.pacedTo != 0 {
				return r, 0, false
			}
		}
		if s.inCrowd() {
			size = min(size, s.allowed.turn)
		}
		if r, ok = s.again(size); ok {
			flags = wire.PacketUrgent
		} else if r = s.fit(wire.Range{Start: s.sent, End: s.end()}, size); r.Start == r.End {
			return r, 0, false
		}
	}
	f := &flight{Range: r, sentAt: now}
	// Queues on the way fill up with short packets long before their bytes would say so.
	f.weight = max(s.sizeOf(f), size/16, wire.MinPacket)
	s.flights.Push(*f)
	s.number, s.sent, s.inFlight = s.number+1, max(s.sent, r.End), s.inFlight+f.weight
	s.pacer.spend(f.weight)
	if s.inFlight >= window || s.inCrowd() && s.pacer.isSpent() || s.sent == s.end() && (s.flights.Len() >= burstPackets && r.End-r.Start > wire.MinPacket || s.Room() == 0) {
		flags |= wire.PacketUrgent
	}
	if r.End > s.store.end {
		flags |= wire.PacketLast
	}
	if s.urgent = flags != 0; s.sent < s.store.end || !s.closed && s.Room() == 0 {
		flags |= wire.PacketMore
	}
	return r, flags, true
}

// fit returns as much of r as a packet of the given size carries.
func (s *sender) fit(r wire.Range, size int) wire.Range {
	r.End = min(r.End, r.Start+uint64(size-wire.PacketHeader-s.overhead))
	return r
}

func (s *sender) sizeOf(f *flight) int { return int(f.End-f.Start) + wire.PacketHeader + s.overhead }

// again returns the next lost bytes that the peer still lacks.
func (s *sender) again(size int) (wire.Range, bool) {
	for ; s.lost.Len() > 0; s.lost.Pop() {
		first := s.lost.At(0)
		if r, ok := s.missing(*first); ok {
			r = s.fit(r, size)
			first.Start = r.End
			s.Resent++
			return r, true
		}
	}
	return wire.Range{}, false
}

// probe returns bytes to send when the peer has been silent, whatever the window.
// They are few, so as to get through where long packets do not, and the first that
// it lacks, for which it always has room.
func (s *sender) probe() wire.Range {
	s.probes++
	s.Resent++
	s.timedOut = true
	if s.probes == persistentProbes {
		s.congestion.collapsing = true
	}
	r, _ := s.missing(wire.Range{Start: s.acked, End: s.sent})
	return s.fit(r, wire.MinPacket)
}

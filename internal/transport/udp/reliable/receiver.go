package reliable

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// ackDelay is how long an acknowledgement waits for a packet to go with.
	ackDelay = time.Millisecond
	// ackAfter is how many bytes are acknowledged without that wait.
	ackAfter = 32 << 10
	// runCost is what a run is charged beyond its bytes.
	runCost = 4 << 10
)

// A run is bytes that have come before their turn.
type run struct {
	start uint64
	bytes buffer.Queue
}

func (r *run) end() uint64 { return r.start + uint64(r.bytes.Len()) }

type receiver struct {
	window   uint64
	next     uint64 // the first byte that has not been handed on
	last     uint64 // one past the end of the stream, or zero until that is known
	runs     []run  // in order, apart or touching
	maxRuns  int    // as many as an Ack has room for
	handed   run    // what Next last returned
	budget   *int
	refusing bool
	crowd    *Crowd
	member   bool // of that

	latest   uint32
	latestAt Time
	reported uint32 // latest, when an acknowledgement last told everything
	unacked  int
	ackAt    Time
	front    uint64 // the end of the furthest bytes that have come
	hurry    int    // packets that are still to be acknowledged at once
}

// arrived returns the bytes of the Data packet p that are next.
func (r *receiver) arrived(now Time, p *wire.Packet) (next []byte) {
	b, end := p.Payload, p.Offset+uint64(len(p.Payload))
	r.crowd.behind += uint64(len(b))
	switch {
	case p.Flags&wire.PacketLast != 0 && len(r.runs) > 0 && r.runs[len(r.runs)-1].end() > end:
		return nil // the stream cannot end before bytes that have come
	case end <= r.next:
	case r.refusing, end-r.next > r.window, r.last != 0 && end >= r.last:
		return nil
	case p.Offset <= r.next:
		next, r.next = b[r.next-p.Offset:], end
	case !r.keep(p.Offset, b):
		r.ackAt = now
		return nil
	}
	if p.Flags&wire.PacketLast != 0 && r.last == 0 && end >= r.next {
		r.last = end + 1
	}
	if int32(p.Number-r.latest) > 0 {
		r.latest, r.latestAt = p.Number, now
		r.enlist(p.Flags&wire.PacketMore != 0 && !r.refusing)
	}
	// The peer needs to hear of a gap until it takes that for a loss, and of its end, but not of each packet between.
	if r.hurry = max(r.hurry-1, 0); p.Offset > r.front {
		r.hurry = reorderPackets
	}
	urgent := p.Flags&(wire.PacketUrgent|wire.PacketLast) != 0 || r.hurry > 0 || p.Offset < r.front
	r.front = max(r.front, end)
	if r.unacked += len(b); urgent || r.unacked >= ackAfter {
		r.ackAt = now
	} else if r.ackAt == 0 {
		r.ackAt = now + ackDelay
	}
	return next
}

// keep stores the bytes at an offset beyond next, and reports false if there is no room for all.
func (r *receiver) keep(offset uint64, b []byte) bool {
	for len(b) > 0 {
		i := sort.Search(len(r.runs), func(i int) bool { return r.runs[i].start > offset })
		n := len(b)
		if i < len(r.runs) {
			n = min(n, int(r.runs[i].start-offset))
		}
		switch {
		case i > 0 && r.runs[i-1].end() > offset:
			n = min(n, int(r.runs[i-1].end()-offset))
		case *r.budget < n+runCost:
			return false
		case i > 0 && r.runs[i-1].end() == offset:
			*r.budget -= n
			r.runs[i-1].bytes.Append(b[:n])
		case len(r.runs) == r.maxRuns:
			return false
		default:
			*r.budget -= n + runCost
			r.runs = slices.Insert(r.runs, i, run{start: offset})
			r.runs[i].bytes.Append(b[:n])
		}
		offset, b = offset+uint64(n), b[n:]
	}
	return true
}

// Next returns bytes that were kept and whose turn has come, valid until the next
// call, or nil. It is to be called until then.
func (r *receiver) Next() []byte {
	for r.handed.bytes.Reset(); len(r.runs) > 0 && r.runs[0].start <= r.next; r.handed.bytes.Reset() {
		r.handed = r.runs[0]
		r.runs = slices.Delete(r.runs, 0, 1)
		*r.budget += r.handed.bytes.Len() + runCost
		if from := r.next; r.handed.end() > from {
			r.next = r.handed.end()
			return r.handed.bytes.Bytes()[from-r.handed.start:]
		}
	}
	return nil
}

// Ended reports whether the peer has ended its stream, and all of it has been handed on.
func (r *receiver) Ended() bool { return r.last == r.next+1 }

// Refuse leaves all further bytes unacknowledged, since nobody will read them.
func (r *receiver) Refuse() {
	r.dropRuns()
	r.enlist(false)
	r.refusing = true
}

func (r *receiver) dropRuns() {
	for i := range r.runs {
		*r.budget += r.runs[i].bytes.Len() + runCost
		r.runs[i].bytes.Reset()
	}
	r.runs = nil
}

// Rebudget has out-of-order bytes paid from *budget, those that it has included.
func (r *receiver) Rebudget(budget *int) {
	for i := range r.runs {
		cost := r.runs[i].bytes.Len() + runCost
		*r.budget += cost
		*budget -= cost
	}
	r.budget = budget
}

func (r *receiver) ackDue(now Time) bool { return r.ackAt != 0 && now >= r.ackAt }

func (r *receiver) appendRanges(ranges []wire.Range) []wire.Range {
	for i := range r.runs {
		run := &r.runs[i]
		switch last := len(ranges) - 1; {
		case run.start <= r.next: // Next has yet to be called
		case last >= 0 && ranges[last].End == run.start:
			ranges[last].End = run.end()
		default:
			ranges = append(ranges, wire.Range{Start: run.start, End: run.end()})
		}
	}
	return ranges
}

// report puts an acknowledgement in p. A Data packet has no ranges, so while
// there are gaps it must not make the peer take what they hold for lost.
func (r *receiver) report(now Time, p *wire.Packet) {
	if p.Acked = r.next; r.Ended() {
		p.Acked++
	}
	if p.Kind == wire.PacketAck || len(r.runs) == 0 {
		r.reported, r.unacked, r.ackAt = r.latest, 0, 0
		p.Delay = uint16(min(max(now-r.latestAt, 0)/time.Microsecond, math.MaxUint16))
	} else {
		p.Delay = math.MaxUint16
	}
	if r.member && now-r.latestAt > absentAfter {
		r.enlist(false)
	}
	p.Latest, p.Crowd = r.reported, r.crowd.level(r.window)
}

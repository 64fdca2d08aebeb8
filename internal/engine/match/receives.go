package match

import (
	"cmp"
	"slices"

	"github.com/weft-fabric/weft/internal/index"
	"github.com/weft-fabric/weft/internal/sys"
)

// maxRecent keeps the ring of recent receives within the cache.
const maxRecent = 1024

// A Receive is a posted pattern, and what its caller needs to complete it. It fills one cache line.
type Receive struct {
	Pattern
	Buf            []byte
	Context, Flags uint64
}

// A Place is where a receive is. Both are valid until its queue next changes.
type Place index.Slot

// oldestRecent is the place at the head of the ring. The others are slots.
const oldestRecent Place = 0

// Receives is a queue of posted receives. The zero value is empty.
type Receives struct {
	// The latest are in a ring, until a search has to pass over them.
	recent     []Receive // its length is a power of two
	head, tail uint

	passed                         []passed // by slot
	free                           []index.Slot
	passes                         uint64
	classes                        []class // oldest first
	byPattern, byContext, bySource index.Index
}

// A passed receive is older than all recent ones.
type passed struct {
	Receive
	order uint64 // zero in a free slot
}

// A class counts the passed receives of one shape.
type class struct {
	shape
	count int
	since uint64 // none of them has a lower order
}

// Len returns the number of receives.
func (q *Receives) Len() int { return int(q.tail-q.head) + q.byPattern.Len() }

func (q *Receives) at(i uint) *Receive { return &q.recent[i&uint(len(q.recent)-1)] }

// Post adds a receive after all others. The caller fills in its fields, other than the pattern.
func (q *Receives) Post(tag, ignore uint64, from *Source) *Receive {
	if !q.HasRoom() {
		q.makeRoom()
	}
	return q.Next(tag, ignore, from)
}

// HasRoom reports whether Next can stand in for Post.
func (q *Receives) HasRoom() bool { return q.tail-q.head < uint(len(q.recent)) }

// Next is the part of Post that is inlined.
func (q *Receives) Next(tag, ignore uint64, from *Source) *Receive {
	r := q.at(q.tail)
	if q.tail++; from != nil {
		from.posted++
	}
	r.Tag, r.Ignore, r.From = tag, ignore, from
	return r
}

// Room returns places for receives after all others. There may be none.
func (q *Receives) Room() []Receive {
	room := q.recent[q.tail&uint(len(q.recent)-1):]
	return room[:min(len(room), len(q.recent)-int(q.tail-q.head))]
}

// Commit adds the first n of those, which have been filled in for one source.
func (q *Receives) Commit(n int, from *Source) {
	if q.tail += uint(n); from != nil {
		from.posted += n
	}
}

func (q *Receives) makeRoom() {
	if len(q.recent) == maxRecent {
		q.pass()
		return
	}
	grown := make([]Receive, max(4, 2*len(q.recent)))
	for i := range q.recent {
		grown[i] = *q.at(q.head + uint(i))
	}
	q.recent, q.head, q.tail = grown, 0, uint(len(q.recent))
}

// Oldest returns the oldest receive if that takes no search, and otherwise nil. Its place is zero.
func (q *Receives) Oldest() *Receive {
	if len(q.classes) > 0 || q.head == q.tail {
		return nil
	}
	return q.at(q.head)
}

// Run returns it and some that follow.
func (q *Receives) Run() []Receive {
	if len(q.classes) > 0 {
		return nil
	}
	rest := q.recent[q.head&uint(len(q.recent)-1):]
	return rest[:min(uint(len(rest)), q.tail-q.head)]
}

// Find returns the receive that a message is due to, or nil. It stays posted.
func (q *Receives) Find(tag uint64, from *Source) (*Receive, Place) {
	var found *passed
	at := oldestRecent
	for i := range q.classes {
		c := &q.classes[i]
		if found != nil && found.order < c.since {
			break
		}
		for s := q.byPattern.First(c.hash(tag, from)); s != 0; s = q.byPattern.Next(s) {
			if p := &q.passed[s]; p.Accepts(tag, from) && p.shape() == c.shape {
				if found == nil || p.order < found.order {
					found, at = p, Place(s)
				}
				break
			}
		}
	}
	if found != nil {
		return &found.Receive, at
	}
	for ; q.head != q.tail; q.pass() {
		if r := q.at(q.head); r.Accepts(tag, from) {
			return r, oldestRecent
		}
	}
	return nil, 0
}

// FindContext returns the earliest receive that has the context and, of the flags in mask, just those given.
func (q *Receives) FindContext(context, mask, flags uint64) (*Receive, Place) {
	for s := q.byContext.First(index.Of(context, 0)); s != 0; s = q.byContext.Next(s) {
		if p := &q.passed[s]; p.Context == context && p.Flags&mask == flags {
			return &p.Receive, Place(s)
		}
	}
	for ; q.head != q.tail; q.pass() {
		if r := q.at(q.head); r.Context == context && r.Flags&mask == flags {
			return r, oldestRecent
		}
	}
	return nil, 0
}

// Remove removes the receive r, which is at the given place.
func (q *Receives) Remove(r *Receive, at Place) {
	if at == oldestRecent {
		q.RemoveOldest(r)
		return
	}
	if r.From != nil {
		r.From.posted--
	}
	q.release(index.Slot(at))
}

// RemoveOldest is Remove at the place zero.
func (q *Receives) RemoveOldest(r *Receive) {
	if q.head++; r.From != nil {
		r.From.posted--
	}
	r.Buf, r.From = nil, nil
}

// RemoveRun removes the first n of what Run has returned, which were for one source. The caller has cleared their pointers.
func (q *Receives) RemoveRun(n int, from *Source) {
	if q.head += uint(n); from != nil {
		from.posted -= n
	}
}

// Drain removes the receives that only from can satisfy, or with nil all, and returns them in order.
func (q *Receives) Drain(from *Source) []Receive {
	slots := q.slotsOf(from)
	drained := make([]Receive, len(slots))
	for i, s := range slots {
		if drained[i] = q.passed[s].Receive; drained[i].From != nil {
			drained[i].From.posted--
		}
		q.vacate(s)
	}
	q.shrink()
	return drained
}

// Merge directs the receives for old at now.
func (q *Receives) Merge(old, now *Source) {
	if old.posted == 0 || old == now {
		return
	}
	slots := append(q.slotsOf(old), q.slotsOf(now)...)
	q.sort(slots)
	for _, s := range slots {
		p := &q.passed[s]
		q.byPattern.Remove(s)
		q.bySource.Remove(s)
		p.From.posted--
		now.posted++
		p.From = now
		q.byPattern.Add(s, p.shape().hash(p.Tag, now))
		q.bySource.Add(s, sourceHash(now))
	}
}

func sourceHash(s *Source) index.Hash { return index.Of(sys.Address(s), 0) }

// slotsOf returns, in order, the slots of the receives that are directed at from, or with nil of all.
func (q *Receives) slotsOf(from *Source) (slots []index.Slot) {
	for q.head != q.tail {
		q.pass()
	}
	if from == nil {
		return q.allSlots()
	}
	for s := q.bySource.First(sourceHash(from)); s != 0; s = q.bySource.Next(s) {
		if q.passed[s].From == from {
			slots = append(slots, s)
		}
	}
	return slots
}

func (q *Receives) allSlots() (slots []index.Slot) {
	for s := range q.passed {
		if q.passed[s].order != 0 {
			slots = append(slots, index.Slot(s))
		}
	}
	q.sort(slots)
	return slots
}

func (q *Receives) sort(slots []index.Slot) {
	slices.SortFunc(slots, func(a, b index.Slot) int { return cmp.Compare(q.passed[a].order, q.passed[b].order) })
}

// pass takes the oldest receive out of the ring, and hashes it.
func (q *Receives) pass() {
	r := q.at(q.head)
	q.head++
	q.add(r)
	r.Buf, r.From = nil, nil
}

func (q *Receives) add(r *Receive) {
	s := index.Slot(max(len(q.passed), 1))
	if last := len(q.free) - 1; last >= 0 {
		s, q.free = q.free[last], q.free[:last]
	} else {
		q.passed = slices.Grow(q.passed, 2)[:s+1]
	}
	q.passes++
	q.passed[s] = passed{*r, q.passes}
	shape := r.shape()
	if i := q.classOf(shape); i >= 0 {
		q.classes[i].count++
	} else {
		q.classes = append(q.classes, class{shape, 1, q.passes})
	}
	q.byPattern.Add(s, shape.hash(r.Tag, r.From))
	if q.byContext.Add(s, index.Of(r.Context, 0)); r.From != nil {
		q.bySource.Add(s, sourceHash(r.From))
	}
}

func (q *Receives) classOf(s shape) int {
	return slices.IndexFunc(q.classes, func(c class) bool { return c.shape == s })
}

func (q *Receives) release(s index.Slot) {
	q.vacate(s)
	q.shrink()
}

func (q *Receives) vacate(s index.Slot) {
	p := &q.passed[s]
	i := q.classOf(p.shape())
	if q.classes[i].count--; q.classes[i].count == 0 {
		q.classes = slices.Delete(q.classes, i, i+1)
	}
	q.byPattern.Remove(s)
	if q.byContext.Remove(s); p.From != nil {
		q.bySource.Remove(s)
	}
	p.Buf, p.From, p.order = nil, nil, 0
	q.free = append(q.free, s)
}

// shrink gives back the memory of a burst that is over.
func (q *Receives) shrink() {
	if len(q.passed) <= maxSpare || q.byPattern.Len() > len(q.passed)/8 {
		return
	}
	slots, old := q.allSlots(), q.passed
	*q = Receives{recent: q.recent, head: q.head, tail: q.tail}
	for _, s := range slots {
		q.add(&old[s].Receive)
	}
}

package complete

import (
	"slices"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/waitobj"
)

// maxSpare bounds the room for entries that is kept after a burst.
const maxSpare = 16 << 10

// A Sink holds the entries of one worker for one queue, under that worker's lock.
type Sink struct {
	w       *progress.Worker
	wait    *waitobj.Object
	entries []Entry // those before head have been taken, and are blank like the spare capacity
	head    int
	limit   int  // the length from which an entry needs more than its place
	first   bool // of its queue's, for good
	armed   bool // the next entry signals the wait object
	old     int  // entries that the last progress left behind
}

// Len returns the number of entries.
func (s *Sink) Len() int { return len(s.entries) - s.head }

func (s *Sink) ready() bool { return len(s.entries) > 0 }

// Push adds a blank entry, for the caller to fill before it releases the lock.
func (s *Sink) Push() *Entry {
	s.Prepare()
	return s.Next()
}

// Prepare and Next are the halves of Push, each of which is inlined.
func (s *Sink) Prepare() {
	if len(s.entries) >= s.limit {
		s.prepare()
	}
}

// Next follows Prepare.
func (s *Sink) Next() *Entry {
	n := len(s.entries)
	s.entries = s.entries[:n+1]
	return &s.entries[n]
}

// prepare makes room for an entry, and wakes whoever waits for one.
func (s *Sink) prepare() {
	switch {
	case len(s.entries) < cap(s.entries):
	case s.head > len(s.entries)/2:
		s.entries, s.head = slices.Delete(s.entries, 0, s.head), 0
	default:
		s.entries = slices.Grow(s.entries, 4)
	}
	if s.limit = cap(s.entries); s.armed {
		s.armed = false
		s.w.RemoveSleeper()
		s.w.Woke()
		s.wait.Signal()
	}
}

// A Batch is the first entries of a queue. Unless it is empty, their endpoints
// are locked until Take.
type Batch struct {
	sink    *Sink
	Entries []Entry
}

// IsOfFirstWorker reports whether b, which is not empty, comes from its queue's first
// worker. All such batches of a queue hold the same lock.
func (b Batch) IsOfFirstWorker() bool { return b.sink.first }

// Take removes the first n entries, and leaves the rest queued.
func (b Batch) Take(n int) {
	s := b.sink
	for i := range n {
		b.Entries[i] = Entry{}
	}
	s.w.Anticipate()
	s.old -= n
	if s.head += n; s.head == len(s.entries) {
		if s.entries, s.head = s.entries[:0], 0; cap(s.entries) > maxSpare {
			s.entries, s.limit = nil, 0
		}
	}
	if w := s.w; !w.Leave() {
		w.Unlock()
	}
}

func (s *Sink) batch(limit int) Batch { return Batch{s, s.entries[s.head:][:min(limit, s.Len())]} }

// poll makes progress and returns at most limit entries. The lock must not be held.
func (s *Sink) poll(q *Queue, limit int) Batch {
	if s == nil {
		return q.pollAll(limit) // here, so that Poll is inlined
	}
	w := s.w
	if !w.Enter(sys.Goroutine()) {
		w.Lock()
	}
	if skip := s.old >= max(limit, 1); !skip && w.IsPolled() || w.Attend(skip) {
		w.Pass()
		s.old = s.Len()
	}
	if s.ready() && limit > 0 {
		return s.batch(limit)
	}
	s.w.UnlockIdle()
	return Batch{}
}

// arm asks for a signal, and reports false if there are entries already.
func (s *Sink) arm() bool {
	switch s.w.ReleaseHeld(); {
	case s.ready() || s.wait.Closed():
	case s.armed:
		s.w.SleepAgain()
	default:
		s.armed, s.limit = true, 0
		s.w.AddSleeper()
	}
	return !s.ready()
}

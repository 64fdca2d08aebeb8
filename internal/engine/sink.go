package engine

import (
	"runtime"
	"slices"

	"github.com/weft-fabric/weft/internal/bell"
	"github.com/weft-fabric/weft/internal/sys"
)

// A sink holds the entries of one worker for one CQ, under that worker's lock.
type sink struct {
	w       *worker
	bell    *bell.Bell
	entries []Entry // those before head have been taken, and are blank like the spare capacity
	head    int
	first   bool // of its queue's, for good
	armed   bool // the next entry rings the bell
	old     int  // entries that the last progress left behind
}

func (s *sink) len() int { return len(s.entries) - s.head }

func (s *sink) ready() bool { return len(s.entries) > 0 }

// push adds a blank entry, for the caller to fill before it releases the lock.
func (s *sink) push() *Entry {
	if len(s.entries) == cap(s.entries) {
		s.makeRoom()
	}
	if s.armed {
		s.armed = false
		s.w.rouse()
		s.bell.Ring()
	}
	return s.next()
}

// isPlain reports whether next can stand in for push.
func (s *sink) isPlain() bool { return len(s.entries) < cap(s.entries) && !s.armed }

func (s *sink) next() *Entry {
	n := len(s.entries)
	s.entries = s.entries[:n+1]
	return &s.entries[n]
}

func (s *sink) makeRoom() {
	if s.head > len(s.entries)/2 {
		s.entries, s.head = slices.Delete(s.entries, 0, s.head), 0
	} else {
		s.entries = slices.Grow(s.entries, 64)
	}
}

// A Batch is the first entries of a queue. Unless it is empty, their endpoints
// are locked until Take.
type Batch struct {
	sink    *sink
	Entries []Entry
}

// IsOfFirstWorker reports whether b, which is not empty, comes from its queue's first
// worker. All such batches of a queue hold the same lock.
func (b Batch) IsOfFirstWorker() bool { return b.sink.first }

// Take removes the first n entries, and leaves the rest queued.
func (b Batch) Take(n int) {
	s := b.sink
	for i := range b.Entries[:n] {
		entry := &b.Entries[i]
		entry.Context, entry.Flags, entry.Len, entry.Tag, entry.Data, entry.From = 0, 0, 0, 0, 0, 0
		entry.Buf, entry.Failure = nil, nil
	}
	s.old -= n
	if s.head += n; s.head == len(s.entries) {
		s.entries, s.head = s.entries[:0], 0
	}
	if s.w.isLeftOver() {
		s.w.handOver()
	}
	s.w.mu.Unlock()
}

func (s *sink) batch(limit int) Batch { return Batch{s, s.entries[s.head:][:min(limit, s.len())]} }

// poll makes progress and returns at most limit entries. The progress is left out
// while an earlier one's entries last, so that reaping them one by one costs no
// system calls. The lock must not be held.
func (s *sink) poll(limit int) Batch {
	w := s.w
	if self := sys.Goroutine(); !w.mu.Enter(self) {
		w.mu.LockSlowly(self)
	}
	if (s.old < max(limit, 1) || w.isHolding()) && !w.stopped {
		if !w.dozing.Load() {
			w.attend()
		}
		busy := w.progress()
		if c := w.expecting; c != nil && c.state == open {
			if w.expecting = nil; busy {
				c.outSlots.ClaimNext() // a slow caller finds its answer there already
			} else if s.len() < limit && w.dozing.Load() {
				w.awaitAnswer(c)
			}
		}
		s.old = s.len()
	} else {
		w.passes++
	}
	if s.ready() && limit > 0 {
		return s.batch(limit)
	}
	spinning := w.polledInVain()
	if w.unlock(); w.mu.Wanted() {
		runtime.Gosched()
	} else if spinning {
		sys.Yield()
	}
	return Batch{}
}

// arm asks for the bell, and reports false if there are entries already.
func (s *sink) arm() bool {
	if s.w.releaseHeld(); !s.ready() && !s.armed && !s.bell.Closed() {
		s.armed = true
		s.w.addSleeper()
	}
	return !s.ready()
}

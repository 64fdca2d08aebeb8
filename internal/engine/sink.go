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
	if len(s.entries) == cap(s.entries) || s.armed {
		s.prepare()
	}
	s.entries = s.entries[:len(s.entries)+1]
	return &s.entries[len(s.entries)-1]
}

// prepare makes room for an entry, and wakes whoever waits for one.
func (s *sink) prepare() {
	switch {
	case len(s.entries) < cap(s.entries):
	case s.head > len(s.entries)/2:
		s.entries, s.head = slices.Delete(s.entries, 0, s.head), 0
	default:
		s.entries = slices.Grow(s.entries, 64)
	}
	if s.armed {
		s.armed = false
		s.w.rouse()
		s.bell.Ring()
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
		if s.entries, s.head = s.entries[:0], 0; cap(s.entries) > 2*maxSpare {
			s.entries = nil
		}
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
		w.progress()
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

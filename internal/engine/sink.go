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
	armed   bool // the next entry rings the bell
	old     int  // entries that the last progress left behind
}

func (s *sink) len() int { return len(s.entries) - s.head }

func (s *sink) ready() bool { return len(s.entries) > 0 }

// push adds a blank entry, for the caller to fill before it releases the lock.
func (s *sink) push() *Entry {
	n := len(s.entries)
	if n == cap(s.entries) {
		s.makeRoom()
		n = len(s.entries)
	}
	s.entries = s.entries[:n+1]
	if s.armed {
		s.armed = false
		s.w.rouse()
		s.bell.Ring()
	}
	return &s.entries[n]
}

func (s *sink) makeRoom() {
	if s.head > len(s.entries)/2 {
		s.entries, s.head = slices.Delete(s.entries, 0, s.head), 0
	} else {
		s.entries = slices.Grow(s.entries, 64)
	}
}

// A Taker is shown entries, which it must not keep, and returns how many of the
// first it has taken. The rest stay queued.
type Taker func([]Entry) int

// take shows at most limit entries to use, and removes those that it takes.
func (s *sink) take(limit int, use Taker) int {
	shown := s.entries[s.head : s.head+min(limit, s.len())]
	if len(shown) == 0 {
		return 0
	}
	n := use(shown)
	clear(shown[:n])
	if s.head += n; s.head == len(s.entries) {
		s.entries, s.head = s.entries[:0], 0
	}
	return n
}

// poll is take after a pass of progress. The pass is left out while an earlier
// one's entries last, so that reaping them one by one costs no system calls.
func (s *sink) poll(limit int, use Taker) int {
	w := s.w
	w.lock()
	if (s.old < max(limit, 1) || !w.held.Empty()) && !w.stopped {
		w.attend()
		w.progress()
		s.old = s.len()
	} else {
		w.passes++
	}
	n := s.take(limit, use)
	s.old -= n
	spinning := n == 0 && w.polledInVain()
	if w.unlock(); n == 0 && w.wanted.Load() > 0 {
		runtime.Gosched()
	} else if spinning {
		sys.Yield()
	}
	return n
}

// arm asks for the bell, and reports false if there are entries already.
func (s *sink) arm() bool {
	if s.w.releaseHeld(); !s.ready() && !s.armed && !s.bell.Closed() {
		s.armed = true
		s.w.addSleeper()
	}
	return !s.ready()
}

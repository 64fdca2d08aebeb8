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
	w          *progress.Worker
	wait       *waitobj.Object
	entries    []Entry // blank, but for those from head to tail
	room       []Entry // the same, unless the sink is armed
	head, tail int
	armed      bool // the next entry signals the wait object
	mayFail    bool // some entry may have an error
	lone       bool // the last poll has made no progress, for a single entry
	old        int  // entries that the last progress left behind
}

// Len returns the number of entries.
func (s *Sink) Len() int { return s.tail - s.head }

func (s *Sink) ready() bool { return s.tail > 0 }

// Push adds a blank entry, for the caller to fill before it releases the lock.
func (s *Sink) Push() *Entry {
	s.Prepare()
	s.mayFail = true
	return s.Next()
}

// Prepare and Next are the halves of Push for a success, each of which is inlined.
func (s *Sink) Prepare() {
	if !s.HasRoom() {
		s.prepare()
	}
}

// HasRoom reports whether Prepare has nothing to do.
func (s *Sink) HasRoom() bool { return uint(s.tail) < uint(len(s.room)) }

// Next follows Prepare.
func (s *Sink) Next() *Entry {
	entry := &s.room[s.tail]
	s.tail++
	return entry
}

func (s *Sink) prepare() {
	s.Room()
	s.Commit(0)
}

// Room returns at least one blank entry, for successes.
func (s *Sink) Room() []Entry {
	if s.tail == len(s.entries) {
		s.grow()
	}
	return s.entries[s.tail:]
}

// Commit adds the first n of those. The rest must still be blank.
func (s *Sink) Commit(n int) {
	if s.tail += n; s.armed {
		s.wake()
	}
}

func (s *Sink) grow() {
	entries := s.entries
	if s.head > s.tail/2 {
		entries, s.head = slices.Delete(entries, 0, s.head), 0
	} else {
		entries = slices.Grow(entries, 4)
	}
	s.entries, s.tail = entries[:cap(entries)], len(entries)
	s.setArmed(s.armed)
}

func (s *Sink) setArmed(armed bool) {
	if s.armed, s.room = armed, s.entries; armed {
		s.room = nil
	}
}

func (s *Sink) wake() {
	s.setArmed(false)
	s.w.RemoveSleeper()
	s.w.Woke()
	s.wait.Signal()
}

// A Batch is the entries that a poll or a wait has found. Unless it is empty, their endpoints
// are locked until Take or Move.
type Batch struct{ sink *Sink }

// IsEmpty reports whether there are none.
func (b Batch) IsEmpty() bool { return b.sink == nil }

// Entries returns the first of a batch that is not empty, up to a limit.
func (b Batch) Entries(limit int) []Entry {
	s := b.sink
	return s.entries[s.head:][:min(limit, s.Len())]
}

// Take removes the first n entries, and leaves the rest queued.
func (b Batch) Take(n int) {
	s := b.sink
	if n == 1 {
		s.entries[s.head] = Entry{} // without a call
	} else {
		clear(s.entries[s.head:][:n])
	}
	if s.drop(n); s.w.MayLeave() {
		s.w.Leave()
	} else {
		s.w.Unlock()
	}
}

// Move removes as many as fit into dst. It returns their number, and whether some may have failed.
func (b Batch) Move(dst []Entry) (n int, mayFail bool) {
	s := b.sink
	if n = min(len(dst), s.Len()); n == 1 {
		// Field by field: reading a struct whole just after writing its fields stalls the processor.
		to, entry := &dst[0], &s.entries[s.head]
		to.Context, to.From, to.Tag, to.Data = entry.Context, entry.From, entry.Tag, entry.Data
		to.Len, to.Overflow, to.Flags, to.Buf, to.Err = entry.Len, entry.Overflow, entry.Flags, entry.Buf, entry.Err
		*entry = Entry{}
	} else {
		entries := s.entries[s.head:][:n]
		copy(dst, entries)
		clear(entries)
	}
	mayFail = s.mayFail
	if s.drop(n); s.w.MayLeave() {
		s.w.Leave()
	} else {
		s.w.Unlock()
	}
	return n, mayFail
}

// drop forgets the first n entries, which are blank.
func (s *Sink) drop(n int) {
	s.old -= n
	if s.head += n; s.head == s.tail {
		if s.head, s.tail, s.mayFail = 0, 0, false; len(s.entries) > maxSpare {
			s.entries, s.room = nil, nil
		}
	}
}

// poll makes progress, for a caller that takes at most limit entries. The lock must not be held.
func (s *Sink) poll(q *Queue, limit int) Batch {
	if s == nil {
		return q.pollAll(limit) // here, so that Poll is inlined
	}
	if self := sys.Goroutine(); !s.w.Enter(self) {
		s.w.Lock()
	}
	// A lone entry is likely that of a question. It goes first, so that nothing else delays the answer.
	s.lone = !s.lone && s.Len() == 1 && limit > 0
	if w := s.w; (s.lone || s.old >= limit && s.old > 0) && !w.IsHolding() {
		w.Skip()
	} else if w.IsPolled() || w.Attend() {
		w.Loop.Hurry = s.ready()
		w.Pass()
		s.old = s.Len()
	}
	if s.ready() && limit > 0 {
		return Batch{s}
	}
	s.w.UnlockIdle()
	return Batch{}
}

// skipIfReady reports whether a waiter has entries, and so needs to make no progress.
func (s *Sink) skipIfReady() bool {
	if s.ready() {
		s.w.ReleaseHeld()
		s.w.Skip()
	}
	return s.ready()
}

// batchOrUnlock returns a waiter's entries, or releases the lock if there are none.
func (s *Sink) batchOrUnlock() Batch {
	if s.old = 0; s.ready() {
		return Batch{s}
	}
	s.w.Unlock()
	return Batch{}
}

// arm asks for a signal, and reports false if there are entries already.
func (s *Sink) arm() bool {
	switch s.w.ReleaseHeld(); {
	case s.ready() || s.wait.Closed():
	case s.armed:
		s.w.SleepAgain()
	default:
		s.setArmed(true)
		s.w.AddSleeper()
	}
	return !s.ready()
}

package engine

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/bell"
	"github.com/weft-fabric/weft/internal/errno"
)

// A CQ is a completion queue. It has no lock on its entries: each worker that
// feeds it keeps its own in a sink, and there is nearly always just one.
type CQ struct {
	bell  *bell.Bell
	sinks atomic.Pointer[[]*sink] // replaced under mu, never changed
	turn  atomic.Uint32           // which of several sinks goes first

	mu    sync.Mutex
	bound int // directions of endpoints
}

// A sink holds the entries of one worker for one CQ, under that worker's lock.
type sink struct {
	w       *worker
	bell    *bell.Bell
	entries []Entry // those before head have been taken, and are blank like the spare capacity
	head    int
	ready   bool // there are entries
	armed   bool // the next entry rings the bell
	old     int  // entries that the last progress left behind
}

// NewCQ returns an empty queue.
func NewCQ() *CQ {
	q := &CQ{bell: bell.New()}
	q.sinks.Store(new([]*sink))
	return q
}

func (s *sink) len() int { return len(s.entries) - s.head }

// push adds a blank entry, for the caller to fill before it releases the lock.
func (s *sink) push() *Entry {
	n := len(s.entries)
	if n == cap(s.entries) {
		s.makeRoom()
		n = len(s.entries)
	}
	s.entries = s.entries[:n+1]
	if s.ready = true; s.armed {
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

// take passes at most limit entries to use, and removes them.
func (s *sink) take(limit int, use func([]Entry)) int {
	n := min(limit, s.len())
	if n == 0 {
		return 0
	}
	taken := s.entries[s.head : s.head+n]
	use(taken)
	clear(taken)
	if s.head += n; s.head == len(s.entries) {
		s.entries, s.head, s.ready = s.entries[:0], 0, false
	}
	return n
}

// poll is take after a pass of progress. The pass is left out while an earlier
// one's entries last, so that reaping them one by one costs no system calls.
func (s *sink) poll(limit int, use func([]Entry)) int {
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
	w.unlock()
	if n == 0 && w.wanted.Load() > 0 {
		runtime.Gosched()
	}
	return n
}

// arm asks for the bell, and reports false if there are entries already.
func (s *sink) arm() bool {
	if s.w.releaseHeld(); !s.ready && !s.armed && !s.bell.Closed() {
		s.armed = true
		s.w.addSleeper()
	}
	return !s.ready
}

// Poll makes progress and passes at most limit entries to use, in one or more
// calls that must not keep them. It returns their number.
func (q *CQ) Poll(limit int, use func([]Entry)) int {
	sinks := *q.sinks.Load()
	if len(sinks) == 1 {
		return sinks[0].poll(limit, use)
	}
	n, first := 0, uint(q.turn.Add(1))
	for i := range uint(len(sinks)) {
		n += sinks[(first+i)%uint(len(sinks))].poll(limit-n, use)
	}
	return n
}

// Wait is Poll that blocks until there is an entry.
func (q *CQ) Wait(ctx context.Context, limit int, use func([]Entry)) (int, error) {
	n := 0
	if sinks := *q.sinks.Load(); len(sinks) == 1 {
		s := sinks[0]
		if s.w.lock(); s.ready {
			s.w.passes++
			s.w.releaseHeld()
		} else {
			s.w.spin(ctx, func() bool { return s.ready })
		}
		n, s.old = s.take(limit, use), 0
		s.w.unlock()
	}
	if n > 0 {
		return n, nil
	}
	err := q.bell.Await(ctx, func() bool {
		for n == 0 && !q.arm() {
			n = q.Poll(limit, use)
		}
		return n > 0
	})
	if err != nil {
		// A sink left armed keeps its worker from dozing. Other waiters arm it again.
		q.disarm()
		q.bell.Ring()
	}
	return n, err
}

func (q *CQ) arm() (empty bool) {
	for _, s := range *q.sinks.Load() {
		s.w.lock()
		empty := s.arm()
		if s.w.unlock(); !empty {
			return false
		}
	}
	return true
}

func (q *CQ) disarm() {
	for _, s := range *q.sinks.Load() {
		if s.w.lock(); s.armed {
			s.armed = false
			s.w.sleepers--
		}
		s.w.unlock()
	}
}

// FD returns the wait descriptor.
func (q *CQ) FD() (int, error) { return q.bell.FD() }

// TryWait arms the wait descriptor, or fails with Again if there are entries.
func (q *CQ) TryWait() error {
	if err := q.bell.Arm(); err != nil {
		return err
	}
	if !q.arm() {
		return errno.Again
	}
	return nil
}

// Close frees the queue. The entries that it has can still be taken.
func (q *CQ) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.bell.Closed():
		return bell.ErrClosed
	case q.bound > 0:
		return errno.Busy.With("an endpoint is bound to the queue")
	}
	q.bell.Close()
	q.disarm()
	for _, s := range *q.sinks.Load() {
		s.w.release()
	}
	return nil
}

// bind counts a direction of an endpoint in or, with -1, out.
func (q *CQ) bind(delta int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bell.Closed() {
		return bell.ErrClosed
	}
	q.bound += delta
	return nil
}

// worker returns one that feeds q, or nil. It lives as long as q.
func (q *CQ) worker() *worker {
	if sinks := *q.sinks.Load(); len(sinks) > 0 {
		return sinks[0].w
	}
	return nil
}

// sinkFor returns where w is to put its entries. No worker's lock may be held.
func (q *CQ) sinkFor(w *worker) *sink {
	q.mu.Lock()
	defer q.mu.Unlock()
	sinks := *q.sinks.Load()
	if i := slices.IndexFunc(sinks, func(s *sink) bool { return s.w == w }); i >= 0 {
		return sinks[i]
	}
	s := &sink{w: w, bell: q.bell}
	w.users.Add(1)
	q.sinks.Store(new(append(slices.Clone(sinks), s)))
	q.bell.Ring() // for whoever waits already to arm this one too
	return s
}

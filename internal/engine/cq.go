package engine

import (
	"cmp"
	"context"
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
	only  atomic.Pointer[sink]    // nil unless there is just one
	turn  atomic.Uint32           // which of several sinks goes first

	signals   atomic.Uint32 // so far
	unclaimed atomic.Bool   // the last of them has ended no wait yet

	mu    sync.Mutex
	bound int // directions of endpoints
}

// NewCQ returns an empty queue.
func NewCQ() *CQ {
	q := &CQ{bell: bell.New()}
	q.sinks.Store(new([]*sink))
	return q
}

// Poll makes progress and returns at most limit entries of one worker.
func (q *CQ) Poll(limit int) Batch {
	if s := q.only.Load(); s != nil {
		return s.poll(limit)
	}
	return q.pollAll(limit)
}

func (q *CQ) pollAll(limit int) Batch {
	sinks := *q.sinks.Load()
	first := uint(q.turn.Add(1))
	for i := range uint(len(sinks)) {
		if b := sinks[(first+i)%uint(len(sinks))].poll(limit); len(b.Entries) > 0 {
			return b
		}
	}
	return Batch{}
}

// Wait is Poll that blocks until there is an entry. The limit is not zero.
func (q *CQ) Wait(ctx context.Context, limit int) (b Batch, err error) {
	signals := q.signals.Load()
	if s := q.only.Load(); s != nil {
		if s.w.lock(); s.ready() {
			s.w.passes++
			s.w.releaseHeld()
		} else {
			s.w.spin(ctx, func() bool { return s.ready() || q.unclaimed.Load() || q.signals.Load() != signals })
		}
		if s.old = 0; s.ready() {
			return s.batch(limit), nil
		}
		s.w.unlock()
	}
	for ended := false; !ended && err == nil; {
		err = q.bell.Await(ctx, func() bool {
			if !q.arm() {
				return true
			}
			ended = q.unclaimed.Swap(false) || q.signals.Load() != signals
			return ended
		})
		if !ended && err == nil {
			if b = q.Poll(limit); len(b.Entries) > 0 {
				return b, nil
			}
		}
	}
	// A sink left armed keeps its worker from dozing. Other waiters arm it again.
	q.disarm()
	q.bell.Ring()
	return b, cmp.Or(err, errSignaled)
}

var errSignaled = errno.Canceled.With("the queue was signaled")

// Signal ends the waits that are under way or, if there is none, the next.
func (q *CQ) Signal() {
	q.unclaimed.Store(true)
	q.signals.Add(1)
	q.bell.Ring()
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
	if !q.arm() || q.unclaimed.Swap(false) {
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
	s := &sink{w: w, bell: q.bell, first: len(sinks) == 0}
	w.users.Add(1)
	if q.only.Store(nil); s.first {
		defer q.only.Store(s)
	}
	q.sinks.Store(new(append(slices.Clone(sinks), s)))
	q.bell.Ring() // for whoever waits already to arm this one too
	return s
}

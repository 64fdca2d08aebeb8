// Package complete is how the ends of operations are made known: completion queues,
// counters, and the triggers that wait on those.
package complete

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/waitobj"
)

// A Queue is a completion queue. It has no lock on its entries: each worker that
// feeds it keeps its own in a sink, and there is nearly always just one.
type Queue struct {
	wait  *waitobj.Object
	sinks atomic.Pointer[[]*Sink] // replaced under mu, never changed
	only  atomic.Pointer[Sink]    // nil unless there is just one
	turn  atomic.Uint32           // which of several sinks goes first

	signals   atomic.Uint32 // so far
	unclaimed atomic.Bool   // the last of them has ended no wait yet

	mu    sync.Mutex
	bound int // directions of endpoints
}

// NewQueue returns an empty queue.
func NewQueue() *Queue {
	q := &Queue{wait: waitobj.New()}
	q.sinks.Store(new([]*Sink))
	return q
}

// Poll makes progress, and returns the entries of one worker to a caller that takes at most limit.
func (q *Queue) Poll(limit int) Batch { return q.only.Load().poll(q, limit) }

func (q *Queue) pollAll(limit int) Batch {
	sinks := *q.sinks.Load()
	first := uint(q.turn.Add(1))
	for i := range uint(len(sinks)) {
		if b := sinks[(first+i)%uint(len(sinks))].poll(q, limit); !b.IsEmpty() {
			return b
		}
	}
	return Batch{}
}

// Wait is Poll that blocks until there is an entry. The limit is not zero.
func (q *Queue) Wait(ctx context.Context, limit int) (b Batch, err error) {
	signals := q.signals.Load()
	if s := q.only.Load(); s != nil {
		if s.w.Lock(); !s.skipIfReady() {
			s.w.Spin(ctx, func() bool { return s.ready() || q.unclaimed.Load() || q.signals.Load() != signals })
		}
		if b = s.batchOrUnlock(); !b.IsEmpty() {
			return b, nil
		}
	}
	for ended := false; !ended && err == nil; {
		err = q.wait.Await(ctx, func() bool {
			if !q.arm() {
				return true
			}
			ended = q.unclaimed.Swap(false) || q.signals.Load() != signals
			return ended
		})
		if !ended && err == nil {
			if b = q.found(limit); !b.IsEmpty() {
				return b, nil
			}
		}
	}
	// A sink left armed keeps its worker out of polled mode. Other waiters arm it again.
	q.disarm()
	q.wait.Signal()
	return b, cmp.Or(err, errSignaled)
}

// found returns what has woken a waiter. With one sink it makes no progress, which would wake others that are then in its way.
func (q *Queue) found(limit int) Batch {
	s := q.only.Load()
	if s == nil {
		return q.pollAll(limit)
	}
	s.w.Lock()
	s.skipIfReady()
	return s.batchOrUnlock()
}

var errSignaled = errno.Canceled.With("the queue was signaled")

// Signal ends the waits that are under way or, if there is none, the next.
func (q *Queue) Signal() {
	q.unclaimed.Store(true)
	q.signals.Add(1)
	q.wait.Signal()
}

func (q *Queue) arm() (empty bool) {
	for _, s := range *q.sinks.Load() {
		s.w.Lock()
		empty := s.arm()
		if s.w.Unlock(); !empty {
			return false
		}
	}
	return true
}

func (q *Queue) disarm() {
	for _, s := range *q.sinks.Load() {
		if s.w.Lock(); s.armed {
			s.setArmed(false)
			s.w.RemoveSleeper()
		}
		s.w.Unlock()
	}
}

// FD returns the wait descriptor.
func (q *Queue) FD() (int, error) { return q.wait.FD() }

// TryWait arms the wait descriptor, or fails with Again if there are entries.
func (q *Queue) TryWait() error {
	if err := q.wait.Arm(); err != nil {
		return err
	}
	if !q.arm() || q.unclaimed.Swap(false) {
		return errno.Again
	}
	return nil
}

// Close frees the queue. The entries that it has can still be taken.
func (q *Queue) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.wait.Closed():
		return waitobj.ErrClosed
	case q.bound > 0:
		return errno.Busy.With("an endpoint is bound to the queue")
	}
	q.wait.Close()
	q.disarm()
	for _, s := range *q.sinks.Load() {
		s.w.Release()
	}
	return nil
}

// Bind counts a direction of an endpoint in or, with -1, out.
func (q *Queue) Bind(delta int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.wait.Closed() {
		return waitobj.ErrClosed
	}
	q.bound += delta
	return nil
}

// Worker returns one that feeds q, or nil. It lives as long as q.
func (q *Queue) Worker() *progress.Worker {
	if sinks := *q.sinks.Load(); len(sinks) > 0 {
		return sinks[0].w
	}
	return nil
}

// SinkFor returns where w is to put its entries. No worker's lock may be held.
func (q *Queue) SinkFor(w *progress.Worker) *Sink {
	q.mu.Lock()
	defer q.mu.Unlock()
	sinks := *q.sinks.Load()
	if i := slices.IndexFunc(sinks, func(s *Sink) bool { return s.w == w }); i >= 0 {
		return sinks[i]
	}
	s := &Sink{w: w, wait: q.wait}
	w.Retain()
	if q.only.Store(nil); len(sinks) == 0 {
		defer q.only.Store(s)
	}
	q.sinks.Store(new(append(slices.Clone(sinks), s)))
	q.wait.Signal() // for whoever waits already to arm this one too
	return s
}

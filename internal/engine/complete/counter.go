package complete

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/waitobj"
)

// A Counter counts operations that have succeeded, and those that have failed.
// The zero value is ready for use.
type Counter struct {
	Bytes bool // a success counts for its bytes instead of for one

	value, errors atomic.Uint64
	noticed       atomic.Uint64                      // errors that a caller has been told of
	watched       atomic.Bool                        // there are waiters or triggers, or armed is set
	workers       atomic.Pointer[[]*progress.Worker] // the keys of feeds

	mu      sync.Mutex               // taken after a worker's lock
	waiters list.Heap[waiter]        // by threshold
	awaited uint64                   // the count of errors that all of those know of
	due     list.Heap[Trigger]       // by threshold
	doomed  list.Heap[Trigger]       // the same, by the sum of both counts at which they fail; with Bytes, of errors alone
	calls   list.FIFO[func()]        // that are due; the first is being made
	feeds   map[*progress.Worker]int // bindings
	wait    *waitobj.Object          // of the wait descriptor; made on first use
	armed   bool
	seen    [2]uint64 // the counts at the last TryWait
	users   int
	closed  bool
}

var (
	errCounterClosed = errno.BadState.With("the counter is closed")
	errCounted       = errno.IO.With("an operation that the counter counts has failed")
)

// Count adds an operation on n bytes to c, unless that is nil, under the lock of w.
func (c *Counter) Count(w *progress.Worker, n int, failed bool) {
	switch {
	case c == nil:
		return
	case failed:
		c.errors.Add(1)
	case c.Bytes:
		c.value.Add(uint64(n))
	default:
		c.value.Add(1)
	}
	if c.changed() {
		w.Woke()
	}
}

// Add adds to the two counts.
func (c *Counter) Add(successes, errors uint64) {
	c.value.Add(successes)
	c.errors.Add(errors)
	c.changed()
}

// Set replaces the count of successes.
func (c *Counter) Set(n uint64) {
	c.value.Store(n)
	c.changed()
}

// SetErrors replaces the count of errors.
func (c *Counter) SetErrors(n uint64) {
	c.errors.Store(n)
	c.noticed.Store(n)
	c.changed()
}

// Read makes progress, and returns the count of successes.
func (c *Counter) Read() uint64 {
	for _, w := range c.feeders() {
		w.Lock()
		if w.Attend() {
			w.Pass()
		}
		w.Unlock()
	}
	return c.value.Load()
}

// ReadErrors returns the count of errors, which then no longer end a wait.
func (c *Counter) ReadErrors() uint64 {
	n := c.errors.Load()
	c.noticed.Store(n)
	return n
}

func (c *Counter) ends(threshold, noticed uint64) bool {
	return c.value.Load() >= threshold || c.errors.Load() != noticed
}

// changed starts what waits for the present counts, and reports whether it woke a goroutine.
func (c *Counter) changed() (woke bool) {
	if !c.watched.Load() {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	woke = c.wakeWaiters()
	c.pullTriggers()
	if c.armed && c.counts() != c.seen {
		c.armed = false
		c.wait.Signal()
	}
	c.watched.Store(c.waiters.Len()+c.due.Len() > 0 || c.armed)
	return woke
}

// wakeWaiters reports whether any wait has ended. A change in the errors ends all.
func (c *Counter) wakeWaiters() (woke bool) {
	reached := c.value.Load()
	if errors := c.errors.Load(); errors != c.awaited || c.closed {
		reached, c.awaited = math.MaxUint64, errors
	}
	for x := c.waiters.Due(reached); x != nil; x = c.waiters.Due(reached) {
		c.waiters.Drop(&x.node)
		x.wake <- struct{}{}
		woke = true
	}
	return woke
}

// feeders returns the workers whose endpoints c counts for.
func (c *Counter) feeders() []*progress.Worker {
	if p := c.workers.Load(); p != nil {
		return *p
	}
	return nil
}

// Feed counts in or out, by delta, one binding of an endpoint that runs on w.
func (c *Counter) Feed(w *progress.Worker, delta int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.feeds == nil {
		c.feeds = map[*progress.Worker]int{}
	}
	was := len(c.feeds)
	if c.feeds[w] += delta; c.feeds[w] == 0 {
		delete(c.feeds, w)
	}
	if len(c.feeds) != was {
		c.workers.Store(new(slices.Collect(maps.Keys(c.feeds))))
	}
}

// Use counts in or out the bindings that keep c open. It does nothing if c is nil.
func (c *Counter) Use(delta int) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errCounterClosed
	}
	c.users += delta
	return nil
}

// Err returns an error if c is closed.
func (c *Counter) Err() error { return c.Use(0) }

// Close ends all waits.
func (c *Counter) Close() (err error) {
	// A multi-receive buffer ends just after its last message has been counted, under the same hold of the lock.
	for _, w := range c.feeders() {
		w.Lock()
		w.Unlock() //nolint:staticcheck // it only waits
	}
	c.mu.Lock()
	switch {
	case c.closed:
		err = errCounterClosed
	case c.users > 0 || c.due.Len() > 0:
		err = errno.Busy.With("an endpoint, region or operation uses the counter")
	default:
		if c.closed, c.armed = true, false; c.wait != nil {
			c.wait.Close()
		}
	}
	c.mu.Unlock()
	c.changed()
	return err
}

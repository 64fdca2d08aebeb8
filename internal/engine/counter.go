package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/errno"
)

// A Counter counts operations that have succeeded, and those that have failed.
// The zero value is ready for use.
type Counter struct {
	value, errors atomic.Uint64
	noticed       atomic.Uint64             // errors that a caller has been told of
	watched       atomic.Bool               // there are waiters or triggers
	workers       atomic.Pointer[[]*worker] // the keys of feeds

	mu       sync.Mutex // taken after a worker's lock
	waiters  []*waiter
	triggers []trigger       // by threshold, then by age
	feeds    map[*worker]int // bindings
	users    int
	closed   bool
}

type waiter struct {
	threshold, noticed uint64
	wake               chan struct{}
}

var (
	spareWaiters     = sync.Pool{New: func() any { return &waiter{wake: make(chan struct{}, 1)} }}
	errCounterClosed = errno.BadState.With("the counter is closed")
	errCounted       = errno.IO.With("an operation that the counter counts has failed")
)

// counterEvents are what a counter can be bound to, in the order of an endpoint's table.
var counterEvents = [...]Flags{Send, Recv, Read, Write, RemoteRead, RemoteWrite}

// BindCounter has c count the given events of e.
func (e *Endpoint) BindCounter(c *Counter, events Flags) error {
	return e.configure(func() error {
		counters, added := e.counters, 0
		for i, event := range counterEvents {
			if events&event == 0 {
				continue
			}
			if counters[i] != nil {
				return errno.Invalid.With("that event has a counter already")
			}
			counters[i], added = c, added+1
		}
		err := c.use(added)
		if err == nil {
			e.counters, e.counted = counters, e.counted|events
		}
		return err
	})
}

// count notes the end of an operation that has the given flags.
func (e *Endpoint) count(flags Flags, failed bool) {
	if flags&e.counted != 0 && flags&Peek == 0 {
		e.w.tally(e.counters[slices.Index(counterEvents[:], flags&e.counted)], failed)
	}
}

// tally adds one to c, unless it is nil.
func (w *worker) tally(c *Counter, failed bool) {
	if c == nil {
		return
	}
	if failed {
		c.errors.Add(1)
	} else {
		c.value.Add(1)
	}
	w.woke = c.changed() || w.woke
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
		w.lock()
		if !w.stopped {
			w.attend()
			w.progress()
		}
		w.unlock()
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
	c.waiters = slices.DeleteFunc(c.waiters, func(x *waiter) bool {
		if !c.closed && !c.ends(x.threshold, x.noticed) {
			return false
		}
		x.wake <- struct{}{}
		woke = true
		return true
	})
	c.pullTriggers()
	c.watched.Store(len(c.waiters)+len(c.triggers) > 0)
	return woke
}

// Wait blocks until the count of successes has reached threshold, or there is an
// error that no earlier call has told of.
func (c *Counter) Wait(ctx context.Context, threshold uint64) error {
	noticed, workers := c.noticed.Load(), c.feeders()
	ended := func() bool { return c.ends(threshold, noticed) }
	if len(workers) == 1 && !ended() {
		workers[0].lock()
		workers[0].spin(ctx, ended)
		workers[0].unlock()
	}
	for !ended() {
		if err := c.sleep(ctx, threshold, noticed); err != nil {
			return err
		}
	}
	if c.value.Load() >= threshold {
		return nil
	}
	c.ReadErrors()
	return errCounted
}

func (c *Counter) sleep(ctx context.Context, threshold, noticed uint64) error {
	x, _ := spareWaiters.Get().(*waiter)
	defer spareWaiters.Put(x)
	x.threshold, x.noticed = threshold, noticed
	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		return errCounterClosed
	}
	c.waiters = append(c.waiters, x)
	c.watched.Store(true)
	c.mu.Unlock()
	c.changed() // it may have, before it was watched

	workers := c.feeders()
	for _, w := range workers {
		w.lock()
		w.addSleeper()
		w.unlock()
	}
	defer func() {
		for _, w := range workers {
			w.lock()
			w.sleepers--
			w.unlock()
		}
	}()
	select {
	case <-x.wake:
		return nil
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.waiters, x); i >= 0 {
		c.waiters = slices.Delete(c.waiters, i, i+1)
	} else {
		<-x.wake
	}
	return ctx.Err()
}

// feeders returns the workers whose endpoints c counts for.
func (c *Counter) feeders() []*worker {
	if p := c.workers.Load(); p != nil {
		return *p
	}
	return nil
}

// feed counts in or out, by delta, one binding of an endpoint that runs on w.
func (c *Counter) feed(w *worker, delta int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.feeds == nil {
		c.feeds = map[*worker]int{}
	}
	if c.feeds[w] += delta; c.feeds[w] == 0 {
		delete(c.feeds, w)
	}
	c.workers.Store(new(slices.Collect(maps.Keys(c.feeds))))
}

// use counts in or out the bindings that keep c open. It does nothing if c is nil.
func (c *Counter) use(delta int) error {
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

// Close ends all waits.
func (c *Counter) Close() (err error) {
	c.mu.Lock()
	switch {
	case c.closed:
		err = errCounterClosed
	case c.users > 0 || len(c.triggers) > 0:
		err = errno.Busy.With("an endpoint, region or operation uses the counter")
	default:
		c.closed = true
	}
	c.mu.Unlock()
	c.changed()
	return err
}

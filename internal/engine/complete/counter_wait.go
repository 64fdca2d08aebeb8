package complete

import (
	"context"
	"sync"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/waitobj"
)

type waiter struct {
	node list.HeapNode[waiter]
	wake chan struct{}
}

var spareWaiters = sync.Pool{New: func() any { return &waiter{wake: make(chan struct{}, 1)} }}

// Wait blocks until the count of successes has reached threshold, or there is an
// error that no earlier call has told of.
func (c *Counter) Wait(ctx context.Context, threshold uint64) error {
	noticed, workers := c.noticed.Load(), c.feeders()
	ended := func() bool { return c.ends(threshold, noticed) }
	if len(workers) == 1 && !ended() {
		workers[0].Lock()
		workers[0].Spin(ctx, ended)
		workers[0].Unlock()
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
	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		return errCounterClosed
	}
	c.watched.Store(true)
	// The counts may have changed before they were watched.
	if c.wakeWaiters(); c.awaited != noticed || c.value.Load() >= threshold {
		c.mu.Unlock()
		return nil
	}
	c.waiters.Push(&x.node, x, threshold)
	c.mu.Unlock()

	workers := c.feeders()
	for _, w := range workers {
		w.Lock()
		w.AddSleeper()
		w.Unlock()
	}
	defer func() {
		for _, w := range workers {
			w.Lock()
			w.RemoveSleeper()
			w.Unlock()
		}
	}()
	select {
	case <-x.wake:
		return nil
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiters.Has(&x.node) {
		c.waiters.Drop(&x.node)
	} else {
		<-x.wake
	}
	return ctx.Err()
}

func (c *Counter) counts() [2]uint64 { return [2]uint64{c.value.Load(), c.errors.Load()} }

// FD returns the wait descriptor.
func (c *Counter) FD() (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return -1, errCounterClosed
	}
	if c.wait == nil {
		c.wait = waitobj.New()
	}
	return c.wait.FD()
}

// TryWait arms the wait descriptor, or fails with Again if the counts have
// changed since the last call.
func (c *Counter) TryWait() error {
	if _, err := c.FD(); err != nil {
		return err
	}
	for _, w := range c.feeders() {
		w.Lock()
		w.ReleaseHeld()
		w.LeavePolling()
		w.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.wait.Arm(); err != nil {
		return err
	}
	c.watched.Store(true)
	was := c.seen
	c.seen = c.counts()
	if c.armed = c.seen == was; !c.armed {
		return errno.Again
	}
	return nil
}

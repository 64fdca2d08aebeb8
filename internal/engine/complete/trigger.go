package complete

import (
	"math"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/list"
)

// A Trigger waits for a counter to reach a threshold.
type Trigger struct {
	Worker *progress.Worker
	// Fire is called in a later pass of the worker, even if the trigger has been removed by
	// then. It is told false if the threshold would have been reached but for failures.
	Fire func(reached bool)

	due, doomed list.HeapNode[Trigger] // guarded by the counter's lock
}

// AddTrigger has t fired, once, at the given threshold.
func (c *Counter) AddTrigger(t *Trigger, threshold uint64) error {
	defer c.changed()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errCounterClosed
	}
	// Errors that a caller has been told of do not count against it.
	c.due.Push(&t.due, t, threshold)
	c.doomed.Push(&t.doomed, t, saturatingAdd(threshold, c.noticed.Load()))
	c.watched.Store(true)
	return nil
}

func saturatingAdd(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

// RemoveTrigger undoes AddTrigger, if t still waits.
func (c *Counter) RemoveTrigger(t *Trigger) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlink(t)
}

func (c *Counter) unlink(t *Trigger) {
	c.due.Drop(&t.due)
	c.doomed.Drop(&t.doomed)
}

func (c *Counter) pullTriggers() {
	value, errors := c.value.Load(), c.errors.Load()
	c.pull(&c.due, value, true)
	c.pull(&c.doomed, saturatingAdd(value, errors), false)
}

// pull only posts, since its caller may hold another worker's lock.
func (c *Counter) pull(triggers *list.Heap[Trigger], count uint64, reached bool) {
	for t := triggers.Due(count); t != nil; t = triggers.Due(count) {
		c.unlink(t)
		fire := t.Fire
		t.Worker.Post(func() { fire(reached) })
	}
}

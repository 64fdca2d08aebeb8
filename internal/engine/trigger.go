package engine

import (
	"math"
	"slices"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
)

// A Deferred is a request that starts when a counter reaches a threshold.
type Deferred struct {
	Request   Request
	Access    *Access // if it is one
	Recv      bool
	Counter   *Counter
	Threshold uint64

	trigger trigger
}

// A trigger is a counter's reference to a deferred op.
type trigger struct {
	due, doomed list.HeapNode[trigger] // guarded by the counter's lock
	w           *worker
	id          uint64
}

// Defer accepts d, which it keeps. Until d starts, an op holds its place in the queue.
func (e *Endpoint) Defer(d *Deferred) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.lock()
	defer e.w.unlock()
	s, flags, err := e.checkDeferred(d)
	if err != nil {
		return err
	}
	if s.full() {
		return errno.Again
	}
	d.ownInputs(flags)
	o := e.accept(s, &d.Request, flags&^Inject, false)
	o.stage, o.deferred = deferred, d
	d.trigger.w, d.trigger.id = e.w, o.id
	if err := d.Counter.addTrigger(&d.trigger, d.Threshold); err != nil {
		s.give()
		o.free()
		return err
	}
	if d.Counter.changed(); e.w.tick.Load() {
		e.w.progress()
	}
	return nil
}

func (e *Endpoint) checkDeferred(d *Deferred) (*side, Flags, error) {
	r, s, direction := &d.Request, &e.tx, Send
	if d.Access != nil {
		flags, err := e.checkAccess(r, d.Access)
		return s, flags, err
	}
	if d.Recv {
		s, direction = &e.rx, Recv
	}
	flags, ok := s.admit(r)
	if !ok {
		return nil, 0, e.refusal(s, r, flags)
	}
	flags, err := e.checkInject(r, flags|direction)
	return s, flags, err
}

// ownInputs copies whatever the caller may reuse once the request is accepted.
func (d *Deferred) ownInputs(flags Flags) {
	r := &d.Request
	if r.Bufs = slices.Clone(r.Bufs); flags&Inject != 0 {
		r.Buf, r.Bufs = slices.Concat(append(r.Bufs, r.Buf)...), nil
	}
	if a := d.Access; a != nil {
		a.Operand, a.Compare = Input{Buf: a.Operand.appendTo(nil)}, Input{Buf: a.Compare.appendTo(nil)}
	}
}

func (c *Counter) addTrigger(t *trigger, threshold uint64) error {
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

func (c *Counter) removeTrigger(t *trigger) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlink(t)
}

func (c *Counter) unlink(t *trigger) {
	c.due.Drop(&t.due)
	c.doomed.Drop(&t.doomed)
}

var errNeverDue = errno.Canceled.With("operations that the trigger counts on have failed")

// pullTriggers starts the ops whose thresholds have been reached, and fails those
// whose thresholds would have been but for failures.
func (c *Counter) pullTriggers() {
	value, errors := c.value.Load(), c.errors.Load()
	for t := c.due.Due(value); t != nil; t = c.due.Due(value) {
		c.unlink(t)
		t.pull((*op).start)
	}
	ended := saturatingAdd(value, errors)
	for t := c.doomed.Due(ended); t != nil; t = c.doomed.Due(ended) {
		c.unlink(t)
		t.pull(func(o *op) { o.fail(&Failure{Err: errNeverDue}) })
	}
}

// pull has t's worker act on the op. The caller may hold another worker's lock.
func (t *trigger) pull(act func(*op)) {
	t.w.loop.Post(func() {
		if o, _ := t.w.ops.find(t.id); o != nil {
			act(o)
		}
	})
	t.w.tick.Store(true)
}

// start replaces the deferred op o with the real one.
func (o *op) start() {
	e, d, s, flags := o.ep, o.deferred, o.side(), o.flags
	o.free()
	s.reserved = true
	var err error
	switch {
	case d.Access != nil:
		_, err = e.access(&d.Request, d.Access, false)
	case d.Recv:
		_, err = e.recv(&d.Request, postedCall)
	default:
		_, err = e.send(&d.Request, false)
	}
	if err != nil {
		e.accept(s, &d.Request, flags, false).fail(&Failure{Err: err})
	}
	s.reserved = false
	s.give()
	// Nobody is coming to poll on its account.
	for !e.w.held.Empty() {
		e.w.held.Pop().touch()
	}
}

package engine

import (
	"slices"
	"sort"

	"github.com/weft-fabric/weft/internal/errno"
)

// A Deferred is a request that starts when a counter reaches a threshold.
type Deferred struct {
	Request   Request
	Access    *Access // if it is one
	Recv      bool
	Counter   *Counter
	Threshold uint64
}

// A trigger is a counter's reference to a deferred op.
type trigger struct {
	threshold uint64
	noticed   uint64 // the counter's errors that were known of when it was added
	w         *worker
	id        uint64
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
	if err := d.Counter.addTrigger(trigger{d.Threshold, d.Counter.noticed.Load(), e.w, o.id}); err != nil {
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

func (c *Counter) addTrigger(t trigger) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errCounterClosed
	}
	at := sort.Search(len(c.triggers), func(i int) bool { return c.triggers[i].threshold > t.threshold })
	c.triggers = slices.Insert(c.triggers, at, t)
	c.watched.Store(true)
	return nil
}

func (c *Counter) removeTrigger(w *worker, id uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.triggers = slices.DeleteFunc(c.triggers, func(t trigger) bool { return t.w == w && t.id == id })
}

var errNeverDue = errno.Canceled.With("operations that the trigger counts on have failed")

// pullTriggers starts the ops whose thresholds have been reached, and fails those
// whose thresholds would have been but for failures.
func (c *Counter) pullTriggers() {
	value, errors := c.value.Load(), c.errors.Load()
	for ; len(c.triggers) > 0 && c.triggers[0].threshold <= value; c.triggers = c.triggers[1:] {
		c.triggers[0].pull((*op).start)
	}
	if len(c.triggers) == 0 || c.triggers[0].threshold-value > errors {
		return
	}
	c.triggers = slices.DeleteFunc(c.triggers, func(t trigger) bool {
		doomed := errors > t.noticed && t.threshold-value <= errors-t.noticed
		if doomed {
			t.pull(func(o *op) { o.fail(&Failure{Err: errNeverDue}) })
		}
		return doomed
	})
}

// pull has t's worker act on the op. The caller may hold another worker's lock.
func (t trigger) pull(act func(*op)) {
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

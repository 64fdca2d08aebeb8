package engine

import (
	"slices"

	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
)

// A Deferred is a request that starts when a counter reaches a threshold.
type Deferred struct {
	Request   Request
	Defaults  Flags
	Access    *request.Access // if it is one
	Recv      bool
	Counter   *complete.Counter
	Threshold uint64

	trigger complete.Trigger
}

// Defer accepts d, which it keeps. Until d starts, an op holds its place in the queue.
func (e *Endpoint) Defer(d *Deferred) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.Lock()
	defer e.w.Unlock()
	s, flags, err := e.checkDeferred(d)
	if err != nil {
		return err
	}
	if s.IsFull() {
		return errno.Again
	}
	d.ownInputs(flags)
	o := e.accept(s, &d.Request, flags&^Inject, false)
	o.stage, o.deferred = deferred, d
	id := o.id
	d.trigger.Worker, d.trigger.Fire = &e.w.Worker, func(reached bool) {
		if o, _ := e.w.ops.Find(id); o != nil && reached {
			o.start()
		} else if o != nil {
			o.fail(&Failure{Err: errNeverDue})
		}
	}
	if err := d.Counter.AddTrigger(&d.trigger, d.Threshold); err != nil {
		s.Give()
		o.free()
		return err
	}
	e.w.CatchUp()
	return nil
}

func (e *Endpoint) checkDeferred(d *Deferred) (*side, Flags, error) {
	r, s := &d.Request, &e.tx
	if d.Access != nil {
		flags, err := e.tx.AdmitAccess(r, d.Access)
		return s, flags, err
	}
	if d.Recv {
		s = &e.rx
	}
	flags, err := s.Admit(r, d.Defaults)
	if err == nil {
		flags, err = s.CheckInject(r, flags)
	}
	return s, flags, err
}

// ownInputs copies whatever the caller may reuse once the request is accepted.
func (d *Deferred) ownInputs(flags Flags) {
	r := &d.Request
	if r.Bufs = slices.Clone(r.Bufs); flags&Inject != 0 {
		r.Buf, r.Bufs = slices.Concat(append(r.Bufs, r.Buf)...), nil
	}
	if a := d.Access; a != nil {
		a.Operand, a.Compare = request.Input{Buf: a.Operand.AppendTo(nil)}, request.Input{Buf: a.Compare.AppendTo(nil)}
	}
}

var errNeverDue = errno.Canceled.With("operations that the trigger counts on have failed")

// start replaces the deferred op o with the real one.
func (o *op) start() {
	e, d, s, flags := o.ep, o.deferred, o.side(), o.flags
	o.free()
	s.Reserved = true
	var err error
	switch {
	case d.Access != nil:
		_, err = e.access(&d.Request, d.Access, false)
	case d.Recv:
		_, err = e.recv(&d.Request, d.Defaults, postedCall)
	default:
		_, err = e.send(&d.Request, d.Defaults, postedCall)
	}
	if err != nil {
		e.accept(s, &d.Request, flags, false).fail(&Failure{Err: err})
	}
	s.Reserved = false
	s.Give()
	e.w.ScheduleHeld() // nobody is coming to poll on its account
}

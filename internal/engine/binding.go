package engine

import (
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

// A side is one direction of an endpoint.
type side struct {
	request.Side
	bound binding
}

// A binding is where one direction's outcomes are to go. It is guarded by the
// endpoint's setup lock, and takes effect at Enable.
type binding struct {
	cq        *complete.Queue
	selective bool
	abandoned bool
}

var errAbandoned = errno.BadState.With("that direction of the endpoint has been abandoned")

// sides returns those that any of the events belong to.
func (e *Endpoint) sides(events Flags) (list []*side) {
	for _, s := range [...]*side{&e.tx, &e.rx} {
		if events&s.Events != 0 {
			list = append(list, s)
		}
	}
	return list
}

// bind is configure for the bindings of some events. A scalable endpoint's
// context can gain them at any time, since C sets up its halves one by one.
func (e *Endpoint) bind(events Flags, change func() error) error {
	e.setup.Lock()
	defer e.setup.Unlock()
	switch {
	case e.closed:
		return errClosed
	case e.enabled.Load() && !e.peers.IsContext():
		return errEnabled
	}
	for _, s := range e.sides(events) {
		if s.bound.abandoned {
			return errAbandoned
		}
	}
	return change()
}

// BindCQ sends the entries of the directions in dirs, Send or Recv, to q.
func (e *Endpoint) BindCQ(q *complete.Queue, dirs Flags, selective bool) error {
	return e.bind(dirs, func() error {
		sides := e.sides(dirs)
		for _, s := range sides {
			if s.bound.cq != nil {
				return errno.Invalid.With("that direction has a completion queue already")
			}
		}
		if err := q.Bind(len(sides)); err != nil {
			return err
		}
		for _, s := range sides {
			s.bound.cq, s.bound.selective = q, selective
		}
		return nil
	})
}

// BindCounter has c count the given events of e.
func (e *Endpoint) BindCounter(c *complete.Counter, events Flags) error {
	return e.bind(events, func() error {
		added := 0
		for i, event := range counterEvents {
			if events&event == 0 {
				continue
			}
			if added++; e.counters[i] != nil {
				return errno.Invalid.With("that event has a counter already")
			}
		}
		if err := c.Use(added); err != nil {
			return err
		}
		for i, event := range counterEvents {
			if events&event != 0 {
				e.counters[i] = c
			}
		}
		return nil
	})
}

// activate puts the bindings of s into effect. It takes the worker's lock.
func (e *Endpoint) activate(s *side) {
	if s.bound.abandoned {
		return
	}
	var sink *complete.Sink
	if s.bound.cq != nil {
		sink = s.bound.cq.SinkFor(&e.w.Worker)
	}
	e.w.Lock()
	defer e.w.Unlock()
	for i, event := range counterEvents {
		if c := e.counters[i]; c != nil && event&s.Events&^e.counted != 0 {
			c.Feed(&e.w.Worker, 1)
			e.counted |= event
		}
	}
	if s.Sink != nil || sink == nil && !e.isSharedRx || e.peers.Phase() != session.Running {
		return
	}
	if s.Open(sink, s.bound.selective); s == &e.rx && e.sharedRx != nil {
		e.sharedRx.addMember(e)
	}
}

// Abandon cancels the operations of the directions in dirs without a word, takes
// no more of them, and lets go of their queues and counters.
func (e *Endpoint) Abandon(dirs Flags) error {
	e.setup.Lock()
	defer e.setup.Unlock()
	if e.closed {
		return errClosed
	}
	if e.sharedRx != nil {
		dirs &^= Recv // those receives are the context's, and it lives on
	}
	for _, s := range e.sides(dirs) {
		s.bound.abandoned = true
		e.unbind(s)
	}
	return nil
}

// unbind ends what is outstanding on s, which no queue or counter hears of any
// more. The setup lock must be held, and the worker's not.
func (e *Endpoint) unbind(s *side) {
	var counted Flags
	if e.enabled.Load() {
		e.w.Lock()
		counted, e.counted = e.counted, e.counted&^s.Events
		s.Unbind()
		for o := range e.ops.All {
			if o.side() == s {
				o.dropCounter()
			}
		}
		e.cancelAll(s)
		e.eachOp(func(o *op) {
			if o.side() == s && o.recalling() {
				o.conn.stopSending(o) // the buffers are free when Abandon returns
			}
		})
		e.w.Unlock()
	}
	for i, event := range counterEvents {
		if c := e.counters[i]; c != nil && event&s.Events != 0 {
			if e.counters[i] = nil; event&counted != 0 {
				c.Feed(&e.w.Worker, -1)
			}
			_ = c.Use(-1)
		}
	}
	if q := s.bound.cq; q != nil {
		s.bound.cq = nil
		_ = q.Bind(-1)
	}
}

//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"time"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// An endpoint is C's view of a Weft endpoint: all of it, an alias, or one
// direction of a scalable endpoint's context.
type endpoint struct {
	base
	*link
	directions weft.Flags // Send, Recv or both
	alias      bool
}

// A link is a Weft endpoint, with what its views have in common.
type link struct {
	*weft.Endpoint
	admission
	domain *domain
	caps   weft.Caps
	vector *addressVector
	bits   contextBits // of that
	run    *run        // only an RDM endpoint has one, unless it is a context or its messages are screened
	unread *weft.Counter
	shares bool // it is bound to a shared context

	meetings sync.Map // by name, a channel that is closed when the last that was booked is over

	mu              sync.Mutex // guards the rest, and changes to the bindings
	enabled         bool
	events          *eventQueue
	sends, receives *completionQueue
	counters        map[weft.Flags]*weft.Counter // by the flags of their bindings
	selective       bool                         // the binding of sends
	request         *request                     // what it is to accept
	lowered         map[C.int]int                // limits that the caller has promised to stay within
	p2p             C.int                        // FI_OPT_FI_HMEM_P2P
}

func (d *domain) newLink(ep *weft.Endpoint, asked weft.Info, g grant, a admission) *link {
	info := ep.Info()
	suit(&info, &asked, d.fabric.api)
	unread, _ := d.NewCounter() // ep keeps d open
	return &link{
		Endpoint: ep, admission: a, domain: d, caps: g.shown(info.Caps), unread: unread,
		lowered: map[C.int]int{}, counters: map[weft.Flags]*weft.Counter{},
	}
}

// endpointInfo converts c for an endpoint, whose C half self keeps the default flags.
func (d *domain) endpointInfo(self *C.struct_object, c *C.struct_fi_info) (weft.Info, error) {
	if wantsDevice(c) && !bool(self.hmem) {
		return weft.Info{}, invalid("FI_HMEM needs a domain that was opened with it")
	}
	info, err := d.fabric.info(c)
	if err == nil {
		defaultFlags(self, c)
		info.Tx.OpFlags, info.Rx.OpFlags = 0, 0
	}
	return info, err
}

//export weftOpenEndpoint
func weftOpenEndpoint(self *C.struct_object, parent C.handle_t, c *C.struct_fi_info) C.int {
	return open(self, parent, func(d *domain) (object, error) {
		info, err := d.endpointInfo(self, c)
		if err != nil {
			return nil, err
		}
		a := admissionOf(c, &info)
		ep, err := d.NewEndpoint(info, d.config(c, a))
		if err != nil {
			return nil, err
		}
		e := &endpoint{link: d.newLink(ep, info, grantFor(c, d.fabric.api), a), directions: weft.Send | weft.Recv}
		if err := e.takeHandle(c.handle); err != nil {
			e.link.close()
			return nil, err
		}
		if ep.Info().Endpoint.Type == weft.RDM && e.caps&screenedCaps == 0 {
			e.run = newRun(e.link)
			self.run = e.run.c
		}
		return e, nil
	})
}

//export weftAlias
func weftAlias(self *C.struct_object, parent C.handle_t, flags C.uint64_t) C.int {
	return open(self, parent, func(e *endpoint) (object, error) {
		self.tx_flags, self.rx_flags = e.self.tx_flags, e.self.rx_flags
		a, err := &endpoint{link: e.link, directions: e.directions, alias: true}, controlFlags(self, C.FI_SETOPSFLAG, unsafe.Pointer(&flags))
		if err == nil {
			a.uses(e)
		}
		return a, err
	})
}

func (e *endpoint) close() error {
	if e.alias {
		return nil
	}
	e.domain.work.cancel(func(w *work) bool {
		on, ok := w.on.(*endpoint)
		return ok && on.link == e.link && on.directions == e.directions
	})
	e.run.end()
	if err := e.Abandon(e.directions); err != nil || e.directions != weft.Send|weft.Recv {
		return err
	}
	if q := e.events; q != nil {
		q.locked(func() { delete(q.endpoints, e.Endpoint) })
	}
	if e.request != nil {
		_ = e.request.close()
	}
	e.link.close()
	return nil
}

// close cannot fail, since C would take the endpoint to be open still.
func (l *link) close() {
	if err := l.Close(); err != nil {
		logger.Warn(err.Error())
	}
	l.run.close()
	// The calls of a broken group have been ended, and hold the counter until their goroutines return.
	for start := time.Now(); errors.Is(l.unread.Close(), weft.ErrBusy) && time.Since(start) < shutdownLimit; {
		time.Sleep(holdFor)
	}
}

func (e *endpoint) bind(other object, flags uint64) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch o := other.(type) {
	case *completionQueue:
		return e.bindQueue(o, flags)
	case *addressVector:
		return e.bindVector(o, flags)
	case *eventQueue:
		return e.bindEvents(o)
	case *counter:
		if flags == 0 {
			return nil
		}
		err := e.BindCounter(o.Counter, weft.Flags(flags))
		if err == nil {
			e.counters[weft.Flags(flags)] = o.Counter
		}
		return err
	case *sharedTx:
		e.shares = true
		return e.BindSharedTx(o.SharedTx)
	case *sharedRx:
		if e.caps&weft.CapCollective != 0 {
			return refusal(weft.ErrNoSys, "an endpoint with FI_COLLECTIVE needs receives of its own")
		}
		e.shares = true
		return e.BindSharedRx(o.SharedRx)
	}
	return invalid("that kind of object cannot be bound to an endpoint")
}

func (e *endpoint) bindQueue(q *completionQueue, flags uint64) error {
	const known = C.FI_SEND | C.FI_RECV | C.FI_SELECTIVE_COMPLETION
	if flags&^known != 0 {
		return errBadFlags
	}
	how := weft.Flags(flags) & e.directions
	if e.directions != weft.Send|weft.Recv {
		how = e.directions // a context's direction goes without saying
	}
	if flags&C.FI_SELECTIVE_COMPLETION != 0 {
		how |= weft.Selective
	}
	err := e.BindCompletionQueue(q.CompletionQueue, how)
	if err == nil && how&weft.Recv != 0 {
		e.receives = q
	}
	if err == nil && how&weft.Send != 0 {
		e.sends, e.selective = q, how&weft.Selective != 0
	}
	return err
}

// queueFor returns the queue of a verb's completions, or nil.
func (l *link) queueFor(verb C.enum_verb) *completionQueue {
	l.mu.Lock()
	defer l.mu.Unlock()
	if verb == C.VERB_RECV {
		return l.receives
	}
	return l.sends
}

// counterFor returns the bound counter of a verb's completions, or nil.
func (l *link) counterFor(verb C.enum_verb) *weft.Counter {
	l.mu.Lock()
	defer l.mu.Unlock()
	for flags, c := range l.counters {
		if flags&verbKinds[verb] != 0 {
			return c
		}
	}
	return nil
}

func (l *link) bindVector(v *addressVector, flags uint64) error {
	err := v.checkBind(flags)
	if err == nil {
		err = l.BindAddressVector(v.AddressVector)
	}
	if err == nil {
		l.vector, l.bits = v, v.bits
	}
	return err
}

// bindEvents only keeps q open for an RDM endpoint, of whose events C knows none.
func (e *endpoint) bindEvents(q *eventQueue) error {
	if e.events != nil {
		return invalid("the endpoint has an event queue already")
	}
	if e.Info().Endpoint.Type == weft.MSG {
		if err := e.BindEventQueue(q.EventQueue); err != nil {
			return err
		}
		q.locked(func() { q.endpoints[e.Endpoint] = e })
	}
	e.events = q
	e.uses(q)
	return nil
}

func (e *endpoint) enable() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if q := e.domain.events.Load(); q != nil && e.events == nil {
		if err := e.bindEvents(q); err != nil {
			return err
		}
	}
	if q := e.receives; q != nil && e.vector != nil {
		if err := q.reportFrom(e.vector); err != nil {
			return err
		}
	}
	switch err := e.Enable(); {
	case err == nil:
		if !e.enabled && e.Info().Endpoint.Type == weft.RDM {
			logger.Info("endpoint enabled", "addr", e.Addr(), "admits", e.admitted())
		}
		e.enabled = true
		return nil
	case !errors.Is(err, weft.ErrBadState):
		return err
	case e.events == nil && e.Info().Endpoint.Type == weft.MSG && e.CompletionQueue() != nil:
		return fmt.Errorf("%w: %w", errNoEQ, err)
	default:
		return fmt.Errorf("%w: %w", errNoCQ, err)
	}
}

func (e *endpoint) control(command C.int, arg unsafe.Pointer) error {
	if command == C.FI_ENABLE {
		return e.enable()
	}
	return controlFlags(e.self, command, arg)
}

// controlFlags gets or sets the default flags of the direction that *arg names.
func controlFlags(self *C.struct_object, command C.int, arg unsafe.Pointer) error {
	if command != C.FI_GETOPSFLAG && command != C.FI_SETOPSFLAG {
		return weft.ErrNoSys
	}
	flags, defaults := (*C.uint64_t)(arg), &self.tx_flags
	switch *flags & (C.FI_SEND | C.FI_RECV) {
	case C.FI_SEND:
	case C.FI_RECV:
		defaults = &self.rx_flags
	default:
		return invalid("want either FI_TRANSMIT or FI_RECV among the flags")
	}
	if command == C.FI_GETOPSFLAG {
		*flags = *defaults
	} else {
		*defaults = *flags &^ (C.FI_SEND | C.FI_RECV)
	}
	return nil
}

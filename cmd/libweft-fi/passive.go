//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/weft-fabric/weft"
)

type passive struct {
	base
	*weft.PassiveEndpoint
	info   *C.struct_fi_info // a copy, from which those of requests are made
	events *eventQueue

	mu       sync.Mutex
	requests map[*weft.ConnRequest]*request // those that C has been told of
}

//export weftOpenPassive
func weftOpenPassive(self *C.struct_object, parent C.handle_t, c *C.struct_fi_info) C.int {
	return open(self, parent, func(f *fabric) (object, error) {
		info, err := f.info(c)
		if err != nil {
			return nil, err
		}
		p := &passive{info: C.fi_dupinfo(c), requests: map[*weft.ConnRequest]*request{}}
		if p.info == nil {
			return nil, weft.ErrNoMemory
		}
		if p.PassiveEndpoint, err = weft.NewPassiveEndpoint(info, f.config(c, nil)); err != nil {
			C.fi_freeinfo(p.info)
			return nil, err
		}
		p.uses(f)
		return p, nil
	})
}

func (p *passive) close() error {
	if err := p.Close(); err != nil {
		return err
	}
	if q := p.events; q != nil {
		q.locked(func() { delete(q.listeners, p.PassiveEndpoint) })
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.requests {
		forget(r)
	}
	C.fi_freeinfo(p.info)
	return nil
}

func (p *passive) bind(other object, flags uint64) error {
	q, ok := other.(*eventQueue)
	if !ok || flags != 0 {
		return invalid("only an event queue can be bound to a passive endpoint, and without flags")
	}
	err := p.BindEventQueue(q.EventQueue)
	if err == nil {
		p.events = q
		q.locked(func() { q.listeners[p.PassiveEndpoint] = p })
	}
	return err
}

func (*passive) control(command C.int, _ unsafe.Pointer) error {
	if command == C.FI_BACKLOG {
		return nil // it is as long as the system allows
	}
	return weft.ErrNoSys
}

//export weftListen
func weftListen(handle C.handle_t) C.int { return call(handle, (*passive).Listen) }

// describe returns the info that goes with a request.
func (p *passive) describe(e *weft.Event) (*C.struct_fi_info, error) {
	info := C.fi_dupinfo(p.info)
	if info == nil {
		return nil, weft.ErrNoMemory
	}
	r, err := p.requestFor(e.Request)
	if err == nil {
		err = setAddresses(info, name{addr: e.Request.Local()}, name{addr: e.Addr})
	}
	if err != nil {
		C.fi_freeinfo(info)
		return nil, err
	}
	info.handle = (*C.struct_fid)(unsafe.Pointer(r.self))
	return info, nil
}

// A request is the handle in such an info. It lasts until it is answered, or its
// listener is closed.
type request struct {
	base
	*weft.ConnRequest
	listener *passive
}

// requestFor returns the same handle however often the event is peeked at.
func (p *passive) requestFor(c *weft.ConnRequest) (*request, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.requests[c] == nil {
		self := C.weft_new(C.FI_CLASS_CONNREQ, 0)
		if self == nil {
			return nil, weft.ErrNoMemory
		}
		p.requests[c] = &request{ConnRequest: c, listener: p}
		adopt(self, p.requests[c])
	}
	return p.requests[c], nil
}

func (r *request) answered() {
	r.listener.mu.Lock()
	defer r.listener.mu.Unlock()
	delete(r.listener.requests, r.ConnRequest)
	forget(r)
}

// close rejects r, unless it has been answered.
func (r *request) close() error {
	_ = r.Reject(nil)
	r.answered()
	return nil
}

//export weftReject
func weftReject(fid *C.struct_fid, data unsafe.Pointer, n C.size_t) C.int {
	r, ok := find[*request](unsafe.Pointer(fid))
	if !ok {
		return status(invalid("the handle is not that of an unanswered request"))
	}
	err := r.Reject(connData(data, n, r.listener.MaxConnData()))
	if err == nil {
		r.answered()
	}
	return status(err)
}

//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// A scalable hands out the two directions of each context as objects of their
// own, and closes the contexts with itself.
type scalable struct {
	base
	*weft.ScalableEndpoint
	admission
	domain *domain
	info   weft.Info
	grant  grant

	mu       sync.Mutex
	vector   *addressVector
	contexts map[int]*link
	opened   map[int]weft.Flags // the directions of each that have been handed out
}

//export weftOpenScalable
func weftOpenScalable(self *C.struct_object, parent C.handle_t, c *C.struct_fi_info) C.int {
	return open(self, parent, func(d *domain) (object, error) {
		info, err := d.endpointInfo(self, c)
		s := &scalable{domain: d, info: info, grant: grantFor(c, d.fabric.api), contexts: map[int]*link{}, opened: map[int]weft.Flags{}}
		if s.grant.own&weft.CapCollective != 0 {
			return nil, refusal(weft.ErrNoSys, "a scalable endpoint cannot have FI_COLLECTIVE")
		}
		if err == nil {
			s.admission = admissionOf(c, &info)
			s.ScalableEndpoint, err = d.NewScalableEndpoint(info, d.config(c, s.admission))
		}
		return s, err
	})
}

func (s *scalable) close() error {
	for _, l := range s.contexts {
		l.close()
	}
	return s.Close()
}

func (s *scalable) bind(other object, flags uint64) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch o := other.(type) {
	case *eventQueue:
	case *addressVector:
		if err = o.checkBind(flags); s.vector != nil {
			err = invalid("the endpoint has an address vector already")
		}
		for _, l := range s.contexts {
			if err == nil {
				err = l.bindVector(o, flags)
			}
		}
		if err != nil {
			return err
		}
		s.vector = o
	default:
		return invalid("queues and counters are bound to the contexts of a scalable endpoint")
	}
	s.uses(other)
	return nil
}

func (s *scalable) control(command C.int, arg unsafe.Pointer) error {
	if command == C.FI_ENABLE {
		return nil // it listens from the start
	}
	return controlFlags(s.self, command, arg)
}

//export weftOpenContext
func weftOpenContext(self *C.struct_object, parent C.handle_t, index C.int, direction uint64, flags C.uint64_t) C.int {
	return open(self, parent, func(s *scalable) (object, error) {
		l, err := s.context(int(index), weft.Flags(direction))
		if err != nil {
			return nil, err
		}
		self.tx_flags, self.rx_flags = flags, flags
		e := &endpoint{link: l, directions: weft.Flags(direction)}
		e.uses(s)
		return e, nil
	})
}

func (s *scalable) context(index int, direction weft.Flags) (*link, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	limit := s.info.Endpoint.TxContexts
	if direction == weft.Recv {
		limit = s.info.Endpoint.RxContexts
	}
	switch {
	case index >= max(limit, 1):
		return nil, invalid(fmt.Sprintf("context %d of %d", index, limit))
	case s.opened[index]&direction != 0:
		return nil, refusal(weft.ErrBusy, "that context has been opened before")
	case s.contexts[index] == nil:
		ep, err := s.Context(index)
		if err != nil {
			return nil, err
		}
		if s.contexts[index] = s.domain.newLink(ep, s.info, s.grant, s.admission); s.vector != nil {
			if err := s.contexts[index].bindVector(s.vector, 0); err != nil {
				return nil, err
			}
		}
	}
	s.opened[index] |= direction
	return s.contexts[index], nil
}

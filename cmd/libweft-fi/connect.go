//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"context"
	"errors"
	"time"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// takeHandle acts on the handle in an endpoint's info: a request to accept, or a
// passive endpoint whose address to take over.
func (e *endpoint) takeHandle(handle *C.struct_fid) error {
	if handle == nil || e.Info().Endpoint.Type != weft.MSG {
		return nil
	}
	switch o, _ := find[object](unsafe.Pointer(handle)); o := o.(type) {
	case *request:
		e.request = o
		return nil
	case *passive:
		return e.TakeOver(o.PassiveEndpoint)
	}
	return invalid("the info's handle is neither an unanswered request nor a passive endpoint")
}

// connData returns as much of the n bytes at p as a connection can carry.
func connData(p unsafe.Pointer, n C.size_t, limit int) []byte {
	if size(n) > limit {
		logger.Warn("connection data is cut to FI_OPT_CM_DATA_SIZE", "bytes", uint64(n), "limit", limit)
	}
	return view(p, min(n, C.size_t(limit)))
}

//export weftConnect
func weftConnect(handle C.handle_t, p, data unsafe.Pointer, n C.size_t) C.int {
	return call(handle, func(e *endpoint) (err error) {
		var to name
		if p != nil {
			to, _, err = readName(p, e.domain.info.AddrFormat)
		}
		if err == nil && e.Info().Endpoint.Type == weft.MSG {
			err = e.enable()
		}
		if err == nil {
			err = e.Connect(to.addr, connData(data, n, e.MaxConnData()))
		}
		return err
	})
}

//export weftAccept
func weftAccept(handle C.handle_t, data unsafe.Pointer, n C.size_t) C.int {
	return call(handle, func(e *endpoint) error {
		if e.request == nil {
			return refusal(weft.ErrBadState, "the endpoint was not opened from a request")
		}
		err := e.enable()
		if err == nil {
			err = e.Accept(e.request.ConnRequest, connData(data, n, e.MaxConnData()))
		}
		if err == nil {
			e.request.answered()
		}
		return err
	})
}

// shutdownLimit bounds the wait for transfers that the peer may never take.
const shutdownLimit = 5 * time.Second

//export weftShutdown
func weftShutdown(handle C.handle_t) C.int {
	return call(handle, func(e *endpoint) error {
		if e.Info().Endpoint.Type != weft.MSG {
			return weft.ErrNoSys
		}
		ctx, cancel := context.WithTimeout(context.Background(), shutdownLimit)
		defer cancel()
		if err := e.Shutdown(ctx); !errors.Is(err, weft.ErrTimedOut) {
			return err
		}
		return e.Abandon(e.directions)
	})
}

// A named is an object that has an address.
type named interface {
	object
	Addr() weft.Address
}

// An admitter is an object that may have a ticket.
type admitter interface {
	writeName(out unsafe.Pointer, n *C.size_t, addr weft.Address) error
}

func (a admission) writeName(out unsafe.Pointer, n *C.size_t, addr weft.Address) error {
	return name{addr, a.ticket}.write(out, n, a.ticketed)
}

//export weftGetName
func weftGetName(handle C.handle_t, out unsafe.Pointer, n *C.size_t) C.int {
	return call(handle, func(o named) error {
		addr := o.Addr()
		if e, ok := o.(*endpoint); addr == (weft.Address{}) || ok && !e.hasAddress() {
			return refusal(weft.ErrBadState, "the endpoint has no address until it is enabled")
		}
		if a, ok := o.(admitter); ok {
			return a.writeName(out, n, addr)
		}
		return name{addr: addr}.write(out, n, false)
	})
}

// hasAddress reports false while what an RDM endpoint was named leaves a choice.
func (e *endpoint) hasAddress() bool {
	return e.Info().Endpoint.Type == weft.MSG || !isUndecided(e.Addr())
}

type nameable interface {
	object
	SetAddr(weft.Address) error
}

//export weftSetName
func weftSetName(handle C.handle_t, p unsafe.Pointer, n C.size_t) C.int {
	return call(handle, func(o nameable) error {
		given, err := decodeName(p, n)
		if err == nil {
			err = o.SetAddr(given.addr)
		}
		if e, ok := o.(*endpoint); ok && err == nil && e.ticket != (weft.Ticket{}) && !isUndecided(given.addr) {
			e.ticket = weft.Ticket{} // the program has chosen its port
			err = e.SetTicket(e.ticket)
		}
		return err
	})
}

//export weftGetPeer
func weftGetPeer(handle C.handle_t, out unsafe.Pointer, n *C.size_t) C.int {
	return call(handle, func(e *endpoint) error {
		if e.Info().Endpoint.Type != weft.MSG {
			return weft.ErrNoSys
		}
		addr, err := e.PeerAddr(weft.AnyPeer)
		if err == nil {
			err = name{addr: addr}.write(out, n, false)
		}
		return err
	})
}

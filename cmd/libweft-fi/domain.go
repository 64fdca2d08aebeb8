//go:build libfabric

package main

// #cgo CFLAGS: -O2 -Wall -Wno-deprecated-declarations
// #cgo LDFLAGS: -lfabric
// #include "provider.h"
import "C"

import (
	"cmp"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// A fabric fixes the transport and the caller's version for all that is opened in it.
type fabric struct {
	base
	transport string
	api       version
}

//export weftOpenFabric
func weftOpenFabric(self *C.struct_object, api uint32) C.int {
	transport, err := readSettings()
	if err == nil {
		adopt(self, &fabric{transport: transport, api: version(api)})
	}
	return status(err)
}

func (f *fabric) info(c *C.struct_fi_info) (weft.Info, error) {
	if c == nil {
		return weft.Info{}, invalid("the info is null")
	}
	return importInfo(c, f.transport, f.api)
}

// config returns the settings for an endpoint of the given info. Its key is its
// own, or else its domain's.
func (f *fabric) config(c *C.struct_fi_info, domainKey []byte) *weft.Config {
	cfg := &weft.Config{Logger: logger, AuthKey: domainKey}
	if f.api < v1_5 {
		return cfg
	}
	if a := c.domain_attr; a != nil && a.auth_key_size > 0 {
		cfg.AuthKey = authKey(a.auth_key, a.auth_key_size)
	}
	if a := c.ep_attr; a != nil && a.auth_key_size > 0 {
		cfg.AuthKey = authKey(a.auth_key, a.auth_key_size)
	}
	return cfg
}

// authKey is never nil, so that a size without a key is refused.
func authKey(p *C.uint8_t, n C.size_t) []byte {
	if n == math.MaxUint64 { // FI_AV_AUTH_KEY
		return []byte{}
	}
	return append([]byte{}, view(unsafe.Pointer(p), n)...)
}

func (d *domain) config(c *C.struct_fi_info, a admission) *weft.Config {
	cfg := d.fabric.config(c, d.key)
	cfg.Ticket = a.ticket
	return cfg
}

type domain struct {
	base
	*weft.Domain
	fabric   *fabric
	info     weft.Info
	grant    grant
	ticketed bool // its address format
	key      []byte
	work     workQueue
	events   atomic.Pointer[eventQueue] // for endpoints that are bound to none
}

//export weftOpenDomain
func weftOpenDomain(self *C.struct_object, parent C.handle_t, c *C.struct_fi_info) C.int {
	return open(self, parent, func(f *fabric) (object, error) {
		info, err := f.info(c)
		if err != nil {
			return nil, err
		}
		d := &domain{fabric: f, info: info, grant: grantFor(c, f.api), ticketed: isTicketed(c)}
		d.work.waiting = map[*work]struct{}{}
		if a := c.domain_attr; f.api >= v1_5 && a != nil && a.auth_key_size > 0 {
			d.key = authKey(a.auth_key, a.auth_key_size)
		}
		if self.api, self.hmem = C.uint32_t(f.api), C.bool(wantsDevice(c)); self.hmem {
			if err := checkDevice(c, f.transport, f.api); err != nil {
				return nil, err
			}
		}
		d.info.AddrFormat = cmp.Or(info.AddrFormat, info.Src.Format(), info.Dest.Format())
		info.Domain.AVType = weft.AVTable // also for a map, since C has no handles for strangers
		if d.Domain, err = weft.OpenDomain(info); err == nil {
			d.uses(f)
		}
		return d, err
	})
}

func (d *domain) close() error { return d.Close() }

func (d *domain) bind(other object, flags uint64) error {
	q, ok := other.(*eventQueue)
	switch {
	case !ok:
		return invalid("only an event queue can be bound to a domain")
	case flags != 0:
		return refusal(weft.ErrNoSys, "registration is never asynchronous")
	case !d.events.CompareAndSwap(nil, q):
		return invalid("the domain has an event queue already")
	}
	d.uses(q)
	return nil
}

func (d *domain) control(command C.int, arg unsafe.Pointer) error {
	switch command {
	case C.FI_MAP_RAW_MR:
		return mapRawKey((*C.struct_fi_mr_map_raw)(arg))
	case C.FI_UNMAP_KEY:
		return nil
	case C.FI_CANCEL_WORK:
		return d.work.cancelRequest(arg)
	case C.FI_FLUSH_WORK:
		return d.work.flush(arg)
	}
	return weft.ErrNoSys
}

//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"unsafe"

	"github.com/weft-fabric/weft"
)

type group struct {
	base
	*weft.MulticastGroup
	events *eventQueue
}

func (g *group) close() error {
	err := g.Close()
	if err == nil {
		g.events.left(g.self)
	}
	return err
}

// weftJoin has joined when it returns, and posts the event that C waits for. The
// group's fi_addr_t is its handle as it is, which FI_MULTICAST tells from the rest.
//
//export weftJoin
func weftJoin(self *C.struct_object, parent C.handle_t, p unsafe.Pointer, flags uint64) C.int {
	var events *eventQueue
	failed := open(self, parent, func(e *endpoint) (object, error) {
		given, _, err := readName(p, e.domain.info.AddrFormat)
		switch {
		case e.caps&weft.CapMulticast == 0:
			return nil, weft.ErrNoSys
		case err != nil:
			return nil, err
		case e.events == nil:
			return nil, errNoEQ
		}
		g := &group{events: e.events}
		if g.MulticastGroup, err = e.Join(given.addr, weft.Flags(flags)); err != nil {
			return nil, err
		}
		(*C.struct_fid_mc)(unsafe.Pointer(self)).fi_addr = C.fi_addr_t(g.Peer())
		g.uses(e)
		events = e.events
		return g, nil
	})
	if failed == 0 {
		events.joined(self, nil) // only now, since whoever reads the event may close the group
	}
	return failed
}

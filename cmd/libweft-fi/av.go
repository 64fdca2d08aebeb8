//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"cmp"
	"errors"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// contextBits is how many top bits of an fi_addr_t pick a receive context.
type contextBits uint8

// peer converts an fi_addr_t.
func (bits contextBits) peer(addr C.fi_addr_t) weft.Peer {
	if addr == C.FI_ADDR_UNSPEC {
		return weft.AnyPeer
	}
	// An index that no vector can have stays one.
	if bits == 0 {
		return weft.Peer(min(addr, math.MaxInt32) + 1)
	}
	return weft.Peer(min(addr<<bits>>bits, math.MaxInt32) + 1).Context(uint16(addr >> (64 - bits)))
}

// addr converts the source of a completion.
func (bits contextBits) addr(p weft.Peer) C.fi_addr_t {
	if p == weft.AnyPeer {
		return C.FI_ADDR_NOTAVAIL
	}
	return C.fi_addr_t(p.Context(0)-1) | C.fi_addr_t(p.ContextIndex())<<(64-bits)
}

// An addressVector is of both types, since a map may number its entries as a table does.
type addressVector struct {
	base
	*weft.AddressVector
	domain *domain
	bits   contextBits
	ids    userIDs
	extent atomic.Uint64 // is above every index that it has given out
}

//export weftOpenAV
func weftOpenAV(self *C.struct_object, parent C.handle_t, attr *C.struct_fi_av_attr) C.int {
	return open(self, parent, func(d *domain) (object, error) {
		switch {
		case attr == nil || attr._type > C.FI_AV_TABLE || attr.rx_ctx_bits < 0 || attr.rx_ctx_bits > 16:
			return nil, invalid("want attributes with a known type and at most 16 context bits")
		case attr.name != nil || attr.flags&^(C.FI_SYMMETRIC|C.FI_AV_USER_ID) != 0:
			return nil, refusal(weft.ErrNoSys, "an address vector is private and synchronous")
		case attr._type == C.FI_AV_UNSPEC:
			attr._type = C.FI_AV_TABLE
		}
		table, err := d.NewAddressVector()
		v := &addressVector{AddressVector: table, domain: d, bits: contextBits(attr.rx_ctx_bits)}
		if v.ids.always = attr.flags&C.FI_AV_USER_ID != 0; v.ids.always && err == nil {
			err = v.ids.use()
		}
		return v, err
	})
}

func (v *addressVector) close() error {
	v.ids.mu.Lock()
	defer v.ids.mu.Unlock()
	err := v.Close()
	v.ids.closed = err == nil
	return err
}

var errNotInVector = invalid("an address is not in the address vector")

func (v *addressVector) has(peer weft.Peer) bool {
	_, err := v.Lookup(peer)
	return err == nil
}

// checkBind checks the flags with which v is bound to an endpoint. Before API 1.5,
// the manual asked for FI_RECV if sources were to be reported.
func (v *addressVector) checkBind(flags uint64) error {
	if flags != 0 && (flags != C.FI_RECV || v.domain.fabric.api >= v1_5) {
		return invalid("an address vector is bound without flags")
	}
	return nil
}

//export weftRemove
func weftRemove(handle C.handle_t, addrs *C.fi_addr_t, n C.size_t) C.int {
	return call(handle, func(v *addressVector) (err error) {
		endRuns()
		for _, addr := range unsafe.Slice(addrs, n) {
			err = cmp.Or(err, v.remove(v.bits.peer(addr).Context(0)))
		}
		return badPeer(err)
	})
}

// lookup includes the ticket, since MPICH passes on what it looks up, as in MPI_Comm_spawn.
func (v *addressVector) lookup(peer weft.Peer) (n name, err error) {
	if n.addr, err = v.Lookup(peer); err == nil {
		n.ticket, err = v.Ticket(peer)
	}
	return n, err
}

//export weftLookup
func weftLookup(handle C.handle_t, addr C.fi_addr_t, out unsafe.Pointer, n *C.size_t) C.int {
	return call(handle, func(v *addressVector) error {
		found, err := v.lookup(v.bits.peer(addr).Context(0))
		if err == nil {
			err = found.write(out, n, v.domain.ticketed)
		}
		if errors.Is(err, errTooSmall) {
			return nil // here the caller is to compare the lengths
		}
		return badPeer(err)
	})
}

//export weftFormatAddr
func weftFormatAddr(handle C.handle_t, p unsafe.Pointer, out *C.char, n *C.size_t) C.int {
	return call(handle, func(v *addressVector) error {
		given, _, err := readName(p, v.domain.info.AddrFormat)
		if err == nil {
			text := addressText(given.addr)
			copyOut(unsafe.Pointer(out), n, terminated(text, size(*n)))
			*n = C.size_t(len(text) + 1)
		}
		return err
	})
}

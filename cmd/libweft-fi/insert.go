//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// insertAll inserts the n names that next returns, and counts the successes.
func (v *addressVector) insertAll(n C.size_t, out *C.fi_addr_t, flags uint64, codes *C.int, next func() (name, error)) (inserted C.int) {
	endRuns()
	withIDs := flags&C.FI_AV_USER_ID != 0
	switch {
	case flags&^(C.FI_MORE|C.FI_SYNC_ERR|C.FI_AV_USER_ID) != 0:
		return -C.FI_EBADFLAGS
	case withIDs && v.ids.always:
		return status(invalid("an address vector that was opened with FI_AV_USER_ID takes ids by fi_av_set_user_id"))
	case withIDs && out == nil:
		return status(invalid("FI_AV_USER_ID needs the ids in fi_addr"))
	}
	for i := range n {
		peer := weft.AnyPeer
		given, err := next()
		if err == nil && withIDs {
			peer, err = v.insertAs(given, unsafe.Slice(out, n)[i])
		} else if err == nil {
			peer, err = v.InsertWithTicket(given.addr, given.ticket)
		}
		code := -status(err)
		if code == 0 {
			inserted++
			v.extendTo(uint64(peer))
		}
		if out != nil {
			unsafe.Slice(out, n)[i] = v.bits.addr(peer)
		}
		if codes != nil {
			unsafe.Slice(codes, n)[i] = code
		}
	}
	return inserted
}

func (v *addressVector) extendTo(extent uint64) {
	for was := v.extent.Load(); was < extent && !v.extent.CompareAndSwap(was, extent); {
		was = v.extent.Load()
	}
}

//export weftInsert
func weftInsert(handle C.handle_t, p unsafe.Pointer, n C.size_t, out *C.fi_addr_t, flags uint64, codes *C.int) C.int {
	v, _ := objectAt(handle).(*addressVector)
	if p == nil && n > 0 {
		return -C.FI_EINVAL
	}
	// The manual has text come as an array of pointers, and programs lay it end to end.
	format := v.domain.info.AddrFormat
	indirect := format == weft.FormatStr && n > 0 && !isMarked(p) && !strings.Contains(C.GoString((*C.char)(p)), "://")
	last := 0 // the length of the latest good name
	return v.insertAll(n, out, flags, codes, func() (name, error) {
		at := p
		if indirect {
			at, p = *(*unsafe.Pointer)(p), unsafe.Add(p, unsafe.Sizeof(p))
		}
		for padding := 0; format == weft.FormatStr && !indirect && padding < C.FI_NAME_MAX && *(*byte)(at) == 0; padding++ {
			at = unsafe.Add(at, 1)
		}
		given, size, err := readName(at, format)
		if err == nil {
			last = size
		} else if v.domain.ticketed && format != weft.FormatStr {
			size = cmp.Or(last, size) // the array may be of either kind, and the shorter step stays within both
		}
		if !indirect {
			p = unsafe.Add(at, size)
		}
		return given, err
	})
}

//export weftInsertRange
func weftInsertRange(handle C.handle_t, node *C.char, nodes C.size_t, service *C.char, services C.size_t, out *C.fi_addr_t, flags uint64, codes *C.int) C.int {
	v, _ := objectAt(handle).(*addressVector)
	host, port, i := C.GoString(node), C.GoString(service), C.size_t(0)
	return v.insertAll(nodes*services, out, flags, codes, func() (given name, err error) {
		if i > 0 && i%services == 0 {
			host, err = successor(host)
			port = C.GoString(service)
		} else if i > 0 {
			port, err = successor(port)
		}
		if i++; err == nil {
			given.addr, err = v.resolve(host, port)
		}
		return given, err
	})
}

// resolve returns a numeric address, as the vector's format needs.
func (v *addressVector) resolve(node, service string) (weft.Address, error) {
	info := &v.domain.info
	addr, err := nameAddress(info.Provider, node, service)
	if _, numeric := addr.AddrPort(); err != nil || numeric {
		return addr, err
	}
	infos, err := weft.GetInfo(weft.Info{Provider: info.Provider, AddrFormat: info.AddrFormat, Dest: addr})
	if err != nil {
		return addr, err
	}
	return infos[0].Dest, nil
}

// successor returns the next IP address, or adds one to the number that a name ends in.
func successor(name string) (string, error) {
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.Next().String(), nil
	}
	stem := strings.TrimRight(name, "0123456789")
	n, err := strconv.Atoi(name[len(stem):])
	if err != nil {
		return name, invalid(strconv.Quote(name) + " does not end in a number")
	}
	return fmt.Sprintf("%s%0*d", stem, len(name)-len(stem), n+1), nil
}

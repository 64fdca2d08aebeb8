//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"cmp"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// access posts a read, write or atomic operation.
func (e *endpoint) access(op *weft.Op, t *C.struct_transfer) error {
	a, unit := t.access, 1
	u := weft.Update{Op: weft.AtomicOp(a.op), Type: weft.Datatype(a.datatype)}
	if t.verb >= C.VERB_ATOMIC {
		if unit = u.Type.Size(); atomicLimit(e.domain, t.verb, u.Op, u.Type) == 0 {
			return weft.ErrNotSupported
		}
	}
	var room [8]weft.RemoteRegion
	if a.remote == nil || size(a.count) > len(room) {
		return invalid("the list of remote segments is null or too long")
	}
	remote := room[:a.count]
	for i, s := range unsafe.Slice(a.remote, a.count) {
		if s.len > longest {
			return invalid("a remote segment is longer than memory")
		}
		remote[i] = weft.RemoteRegion{Key: uint64(s.key), Addr: uint64(s.addr), Len: size(s.len) * unit}
	}
	switch t.verb {
	case C.VERB_WRITE:
		return e.PostWrite(op, remote...)
	case C.VERB_READ:
		return e.PostRead(op, remote...)
	}
	var errs [3]error
	u.Operand, u.OperandBufs, errs[0] = buffers(t.local, unit)
	u.Compare, u.CompareBufs, errs[1] = buffers(a.compare, unit)
	u.Old, u.OldBufs, errs[2] = buffers(a.result, unit)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if t.verb != C.VERB_ATOMIC && u.Old == nil && u.OldBufs == nil {
		u.Old = []byte{} // a fetch of no elements is a fetch still
	}
	return e.PostAtomic(op, u, remote...)
}

// An atomicTarget is a domain or an endpoint.
type atomicTarget interface {
	object
	AtomicLimit(op weft.AtomicOp, t weft.Datatype, old bool) int
}

// atomicLimit also keeps the comparing operations to the calls that are for them.
func atomicLimit(o atomicTarget, verb C.enum_verb, op weft.AtomicOp, t weft.Datatype) int {
	if compares := op >= weft.AtomicCSwap && op <= weft.AtomicMSwap; compares != (verb == C.VERB_COMPARE) {
		return 0
	}
	return o.AtomicLimit(op, t, verb != C.VERB_ATOMIC)
}

//export weftQueryAtomic
func weftQueryAtomic(handle C.handle_t, verb C.int, datatype, op uint32, out *C.struct_fi_atomic_attr) C.int {
	return call(handle, func(o atomicTarget) error {
		limit := atomicLimit(o, C.enum_verb(verb), weft.AtomicOp(op), weft.Datatype(datatype))
		if limit == 0 {
			return weft.ErrNotSupported
		}
		if out != nil {
			out.count, out.size = C.size_t(limit), C.size_t(weft.Datatype(datatype).Size())
		}
		return nil
	})
}

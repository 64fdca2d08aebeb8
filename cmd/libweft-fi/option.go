//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// The options that the oldest headers lack.
const (
	optCUDAPermitted = 10 + iota
	optSHMPermitted
	optMaxMsgSize
	optMaxTaggedSize
	optMaxRMASize
	optMaxAtomicSize
	optInjectMsgSize
	optInjectTaggedSize
	optInjectRMASize
	optInjectAtomicSize
)

type multiReceiver interface {
	MinMultiRecv() int
	SetMinMultiRecv(n int) error
}

// option returns the value of one of o's options, and false if it has no such one.
func option(o object, name C.int) (int, bool) {
	if r, ok := o.(multiReceiver); ok && name == C.FI_OPT_MIN_MULTI_RECV {
		return r.MinMultiRecv(), true
	}
	if c, ok := o.(interface{ MaxConnData() int }); ok && name == C.FI_OPT_CM_DATA_SIZE {
		return c.MaxConnData(), true
	}
	e, ok := o.(*endpoint)
	if !ok {
		return 0, false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if n, ok := e.lowered[name]; ok {
		return n, true
	}
	switch info := e.Info(); name {
	case C.FI_OPT_TX_SIZE:
		return info.Tx.Size, true
	case C.FI_OPT_RX_SIZE:
		return info.Rx.Size, true
	case optMaxMsgSize, optMaxTaggedSize, optMaxRMASize:
		return info.Endpoint.MaxMsgSize, true
	case optInjectMsgSize, optInjectTaggedSize, optInjectRMASize:
		return info.Tx.InjectSize, true
	case optMaxAtomicSize, optInjectAtomicSize:
		return e.domain.AtomicLimit(weft.AtomicWrite, weft.Uint8, false), true
	case optSHMPermitted:
		if info.Provider == "auto" || info.Provider == "shm" {
			return 1, true
		}
		return 0, true
	case optCUDAPermitted:
		if e.self.hmem {
			return 1, true
		}
		return 0, true
	case C.FI_OPT_FI_HMEM_P2P:
		return int(e.p2p), bool(e.self.hmem)
	}
	return 0, false
}

func isSwitch(name C.int) bool { return name == optCUDAPermitted || name == optSHMPermitted }

func optionSize(name C.int) C.size_t {
	switch {
	case isSwitch(name):
		return C.sizeof_bool
	case name == C.FI_OPT_FI_HMEM_P2P:
		return C.sizeof_int
	}
	return C.sizeof_size_t
}

//export weftGetOption
func weftGetOption(handle C.handle_t, name C.int, out unsafe.Pointer, n *C.size_t) C.int {
	return call(handle, func(o object) error {
		value, ok := option(o, name)
		if !ok {
			return errNoOption
		}
		b := view(unsafe.Pointer(&value), C.sizeof_size_t)
		if isSwitch(name) {
			b = []byte{byte(value)}
		} else if name == C.FI_OPT_FI_HMEM_P2P {
			b = view(unsafe.Pointer(new(C.int(value))), C.sizeof_int)
		}
		if !copyOut(out, n, b) {
			return errTooSmall
		}
		return nil
	})
}

//export weftSetOption
func weftSetOption(handle C.handle_t, name C.int, p unsafe.Pointer, n C.size_t) C.int {
	return call(handle, func(o object) error {
		current, ok := option(o, name)
		switch {
		case !ok || name == C.FI_OPT_CM_DATA_SIZE:
			return errNoOption
		case p == nil || n != optionSize(name):
			return invalid("the value is not of the option's type")
		case name == C.FI_OPT_FI_HMEM_P2P:
			e, _ := o.(*endpoint)
			return e.setP2P(*(*C.int)(p))
		case name == optCUDAPermitted && current == 1 && !bool(*(*C.bool)(p)):
			return refusal(weft.ErrNotSupported, "device memory moves by calls of CUDA's driver")
		case isSwitch(name) && current == 1 && !bool(*(*C.bool)(p)):
			return refusal(weft.ErrNotSupported, transportSetting.Name+" decides whether shared memory is used")
		case isSwitch(name):
			return nil
		}
		value := size(*(*C.size_t)(p))
		if r, ok := o.(multiReceiver); ok && name == C.FI_OPT_MIN_MULTI_RECV {
			return r.SetMinMultiRecv(value)
		}
		if value > current {
			return invalid(fmt.Sprintf("a limit of %d cannot be raised to %d", current, value))
		}
		e, _ := o.(*endpoint)
		e.mu.Lock()
		defer e.mu.Unlock()
		e.lowered[name] = value
		return nil
	})
}

//export weftRoom
func weftRoom(handle C.handle_t, direction uint64) C.ssize_t {
	switch o := objectAt(handle).(type) {
	case *sharedRx:
		if direction == C.FI_RECV {
			return C.ssize_t(o.Room())
		}
	case *endpoint:
		o.run.end()
		o.mu.Lock()
		defer o.mu.Unlock()
		switch sends, recvs := o.Room(); {
		case !o.enabled:
			return -C.FI_EOPBADSTATE
		case direction == C.FI_SEND:
			return C.ssize_t(sends)
		default:
			return C.ssize_t(recvs)
		}
	}
	return -C.FI_ENOSYS
}

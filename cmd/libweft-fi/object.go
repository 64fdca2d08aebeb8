//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// An object is the Go half of what C knows by a fid.
type object interface {
	common() *base
	close() error
	bind(other object, flags uint64) error
	control(command C.int, arg unsafe.Pointer) error
}

// base is embedded in every object, and gives it the calls that it lacks.
type base struct {
	self    *C.struct_object
	whole   object
	pin     runtime.Pinner // while self has a handle
	users   atomic.Int32   // objects that keep this one open, where package weft does not know of it
	watched atomic.Bool    // its wait descriptor has been armed
	parents []*base        // those that this one keeps open
}

func (b *base) common() *base                     { return b }
func (*base) close() error                        { return nil }
func (*base) bind(object, uint64) error           { return weft.ErrNoSys }
func (*base) control(C.int, unsafe.Pointer) error { return weft.ErrNoSys }

// uses keeps parent open until b is closed.
func (b *base) uses(parent object) {
	parent.common().users.Add(1)
	objects.Lock()
	defer objects.Unlock()
	b.parents = append(b.parents, parent.common())
}

// objects holds all that are open, by fid, for fids that may be stale or another provider's.
var objects struct {
	sync.RWMutex
	byFID map[unsafe.Pointer]object
}

// objectAt returns the object of a handle.
func objectAt(handle C.handle_t) object { return (*base)(handle).whole }

// adopt makes o the Go half of self.
func adopt(self *C.struct_object, o object) {
	b := o.common()
	b.pin.Pin(b)
	b.self, b.whole, self.handle = self, o, C.handle_t(b)
	objects.Lock()
	defer objects.Unlock()
	if objects.byFID == nil {
		objects.byFID = map[unsafe.Pointer]object{}
	}
	objects.byFID[unsafe.Pointer(self)] = o
}

// forget frees the C half of o, unless that has been done.
func forget(o object) {
	b := o.common()
	objects.Lock()
	defer objects.Unlock()
	if objects.byFID[unsafe.Pointer(b.self)] != o {
		return
	}
	for _, parent := range b.parents {
		parent.users.Add(-1)
	}
	delete(objects.byFID, unsafe.Pointer(b.self))
	C.free(unsafe.Pointer(b.self))
	b.pin.Unpin()
}

// find returns the open object of a fid if it is a T.
func find[T object](fid unsafe.Pointer) (T, bool) {
	objects.RLock()
	defer objects.RUnlock()
	o, ok := objects.byFID[fid].(T)
	return o, ok
}

// call runs f on the object of a handle, and returns its outcome for C. An object
// that is not a T lacks the call.
func call[T object](handle C.handle_t, f func(T) error) C.int {
	o, ok := objectAt(handle).(T)
	if !ok {
		return -C.FI_ENOSYS
	}
	return status(f(o))
}

// open is call for f that makes the Go half of self.
func open[T object](self *C.struct_object, parent C.handle_t, f func(T) (object, error)) C.int {
	return call(parent, func(p T) error {
		self.hmem = p.common().self.hmem
		o, err := f(p)
		if err == nil {
			adopt(self, o)
		}
		return err
	})
}

//export weftClose
func weftClose(handle C.handle_t) C.int {
	return call(handle, func(o object) error {
		if o.common().users.Load() > 0 {
			return weft.ErrBusy
		}
		err := o.close()
		if err == nil {
			forget(o)
		}
		return err
	})
}

//export weftBind
func weftBind(handle C.handle_t, fid *C.struct_fid, flags uint64) C.int {
	return call(handle, func(o object) error {
		other, ok := find[object](unsafe.Pointer(fid))
		if !ok {
			return invalid("the object to bind is not an open one of this provider")
		}
		return o.bind(other, flags)
	})
}

//export weftControl
func weftControl(handle C.handle_t, command C.int, arg unsafe.Pointer) C.int {
	return call(handle, func(o object) error { return o.control(command, arg) })
}

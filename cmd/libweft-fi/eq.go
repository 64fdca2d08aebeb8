//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"cmp"
	"encoding/binary"
	"sync"
	"unsafe"

	"github.com/weft-fabric/weft"
)

type eventQueue struct {
	base
	*weft.EventQueue
	wait     C.enum_fi_wait_obj
	failures failures

	// Who is bound. An event of one that has closed since is dropped.
	mu        sync.Mutex
	endpoints map[*weft.Endpoint]*endpoint
	listeners map[*weft.PassiveEndpoint]*passive
	joins     []joinEnd // each has a posted event without data
}

type joinEnd struct {
	group *C.struct_object // nil once that is closed
	err   error
}

// joined tells of the end of the join of self.
func (q *eventQueue) joined(self *C.struct_object, err error) {
	q.locked(func() { q.joins = append(q.joins, joinEnd{self, err}) })
	_ = q.Post(nil) // the group's endpoint keeps the queue open
}

// left is for a group that is being closed, and reports whether its event is unread.
func (q *eventQueue) left(self *C.struct_object) (unread bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range q.joins {
		if q.joins[i].group == self {
			q.joins[i].group, unread = nil, true
		}
	}
	return unread
}

func isJoin(e *weft.Event) bool { return e.Kind == weft.EventPosted && len(e.Data) == 0 }

//export weftOpenEQ
func weftOpenEQ(self *C.struct_object, parent C.handle_t, attr *C.struct_fi_eq_attr) C.int {
	return open(self, parent, func(f *fabric) (object, error) {
		if attr == nil {
			return nil, invalid("the attributes are null")
		}
		if err := checkWait(attr.wait_obj); err != nil {
			return nil, err
		}
		q := &eventQueue{
			EventQueue: weft.NewEventQueue(), wait: attr.wait_obj, failures: failures{api: f.api},
			endpoints: map[*weft.Endpoint]*endpoint{}, listeners: map[*weft.PassiveEndpoint]*passive{},
		}
		q.uses(f)
		return q, nil
	})
}

func (q *eventQueue) close() error {
	err := q.Close()
	if err == nil {
		q.failures.free()
	}
	return err
}

func (q *eventQueue) control(command C.int, arg unsafe.Pointer) error {
	return controlWait(q, q.wait, command, arg)
}

func (q *eventQueue) locked(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
}

// read shows the first event that is still of use to export, along with whom it
// is for, and removes it if that succeeds and this is no peek.
func (q *eventQueue) read(timeout C.int, flags uint64, export func(*weft.Event, object) error) error {
	ctx, cancel := within(timeout)
	defer cancel()
	for {
		err, stale := error(weft.ErrAgain), false
		take := func(e weft.Event) bool {
			q.mu.Lock()
			defer q.mu.Unlock()
			source := q.sourceOf(&e)
			if stale = source == nil; !stale {
				err = export(&e, source)
			}
			taken := stale || err == nil && flags&C.FI_PEEK == 0
			if taken && isJoin(&e) {
				q.joins = q.joins[1:]
			}
			return taken
		}
		if timeout == 0 {
			q.PollFunc(1, take)
		} else {
			_ = q.WaitFunc(ctx, take)
		}
		if !stale {
			return err
		}
	}
}

func (q *eventQueue) sourceOf(e *weft.Event) object {
	switch {
	case isJoin(e) && q.joins[0].group == nil:
	case e.Kind == weft.EventPosted:
		return q
	case e.Request != nil && q.listeners[e.Request.Listener] != nil:
		return q.listeners[e.Request.Listener]
	case q.endpoints[e.Endpoint] != nil:
		return q.endpoints[e.Endpoint]
	}
	return nil
}

var eventCodes = map[weft.EventKind]C.uint32_t{
	weft.EventRequest: C.FI_CONNREQ, weft.EventConnected: C.FI_CONNECTED, weft.EventShutdown: C.FI_SHUTDOWN,
}

//export weftReadEQ
func weftReadEQ(handle C.handle_t, code *C.uint32_t, buf unsafe.Pointer, room C.size_t, timeout C.int, flags uint64) (n C.ssize_t) {
	failed := call(handle, func(q *eventQueue) error {
		return q.read(timeout, flags, func(e *weft.Event, source object) (err error) {
			const header = C.sizeof_struct_fi_eq_cm_entry
			out := view(buf, room)
			switch {
			case e.Kind == weft.EventFailed || isJoin(e) && q.joins[0].err != nil:
				return errAvail
			case isJoin(e) && len(out) < C.sizeof_struct_fi_eq_entry:
				return errTooSmall
			case isJoin(e):
				self := q.joins[0].group
				*(*[3]uintptr)(buf) = [3]uintptr{uintptr(unsafe.Pointer(self)), uintptr(C.weft_context(self))}
				*code, n = C.FI_JOIN_COMPLETE, C.sizeof_struct_fi_eq_entry
				return nil
			case e.Kind == weft.EventPosted && len(out) >= len(e.Data)-4:
				*code, n = C.uint32_t(binary.NativeEndian.Uint32(e.Data)), C.ssize_t(copy(out, e.Data[4:]))
				return nil
			case e.Kind == weft.EventPosted || len(out) < header:
				return errTooSmall
			}
			var info *C.struct_fi_info
			if p, ok := source.(*passive); ok {
				info, err = p.describe(e)
			}
			*(*[2]uintptr)(buf) = [2]uintptr{uintptr(unsafe.Pointer(source.common().self)), uintptr(unsafe.Pointer(info))}
			*code, n = eventCodes[e.Kind], C.ssize_t(header+copy(out[header:], e.Data))
			return err
		})
	})
	return cmp.Or(C.ssize_t(failed), n)
}

//export weftReadEQError
func weftReadEQError(handle C.handle_t, out *C.struct_eq_err_entry, flags uint64) C.ssize_t {
	failed := call(handle, func(q *eventQueue) error {
		return q.read(0, flags, func(e *weft.Event, source object) error {
			self, err := source.common().self, e.Err
			if isJoin(e) && q.joins[0].err != nil {
				self, err = q.joins[0].group, q.joins[0].err
			} else if e.Kind != weft.EventFailed {
				return weft.ErrAgain
			}
			out.fid, out.context, out.data = C.uintptr_t(uintptr(unsafe.Pointer(self))), C.weft_context(self), 0
			q.failures.export(&out.failure, codeOf(err), err, e.Data)
			return nil
		})
	})
	return cmp.Or(C.ssize_t(failed), C.sizeof_struct_fi_eq_err_entry)
}

//export weftWriteEQ
func weftWriteEQ(handle C.handle_t, code uint32, buf unsafe.Pointer, n C.size_t) C.ssize_t {
	failed := call(handle, func(q *eventQueue) error {
		return q.Post(append(binary.NativeEndian.AppendUint32(nil, code), view(buf, n)...))
	})
	return cmp.Or(C.ssize_t(failed), C.ssize_t(n))
}

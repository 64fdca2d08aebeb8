//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-fabric/weft"
)

type completionQueue struct {
	base
	*weft.CompletionQueue
	stride   uintptr // the size of an entry, of which each format has a prefix
	wait     C.enum_fi_wait_obj
	domain   *domain
	vector   atomic.Pointer[addressVector] // of the endpoints that receive into it
	failures failures
	answers  backoff // of the looks for one

	signals   atomic.Uint32 // of the program, so far
	unclaimed atomic.Bool   // the last of those has ended no wait yet
	hasPosted atomic.Bool   // changes under mu
	mu        sync.Mutex
	posted    []weft.Completion
}

// queueAt is objectAt without the loads that all else would wait for.
func queueAt(handle C.handle_t) *completionQueue {
	return (*completionQueue)(unsafe.Add(unsafe.Pointer(handle), -int(unsafe.Offsetof(completionQueue{}.base))))
}

var strides = [...]uintptr{
	C.FI_CQ_FORMAT_UNSPEC:  C.sizeof_struct_fi_cq_entry,
	C.FI_CQ_FORMAT_CONTEXT: C.sizeof_struct_fi_cq_entry,
	C.FI_CQ_FORMAT_MSG:     C.sizeof_struct_fi_cq_msg_entry,
	C.FI_CQ_FORMAT_DATA:    C.sizeof_struct_fi_cq_data_entry,
	C.FI_CQ_FORMAT_TAGGED:  C.sizeof_struct_fi_cq_tagged_entry,
}

//export weftOpenCQ
func weftOpenCQ(self *C.struct_object, parent C.handle_t, attr *C.struct_fi_cq_attr) C.int {
	return open(self, parent, func(d *domain) (object, error) {
		switch {
		case attr == nil || int(attr.format) >= len(strides):
			return nil, invalid("want attributes with a known format")
		case attr.flags&^C.FI_AFFINITY != 0:
			return nil, errBadFlags
		case attr.format == C.FI_CQ_FORMAT_UNSPEC:
			attr.format = C.FI_CQ_FORMAT_CONTEXT
		}
		q := &completionQueue{stride: strides[attr.format], wait: attr.wait_obj, domain: d, failures: failures{api: d.fabric.api}}
		if q.wait == C.FI_WAIT_NONE {
			self.stride = C.uint32_t(q.stride) // a descriptor would not show what has been read ahead
		}
		err := checkWait(attr.wait_obj)
		if err == nil {
			q.CompletionQueue, err = d.NewCompletionQueue()
		}
		return q, err
	})
}

func (q *completionQueue) close() error {
	err := q.Close()
	if err == nil {
		q.failures.free()
	}
	return err
}

func (q *completionQueue) control(command C.int, arg unsafe.Pointer) error {
	return controlWait(q, q.wait, command, arg)
}

// putEntry writes the first size bytes of c's entry to p.
func putEntry(p unsafe.Pointer, size uintptr, c *weft.Completion) {
	*(*C.uintptr_t)(p) = C.uintptr_t(c.Context)
	e := (*C.struct_cq_entry)(p)
	if size >= C.sizeof_struct_fi_cq_msg_entry {
		e.flags, e.len = C.uint64_t(c.Flags), C.size_t(c.Len)
	}
	if size >= C.sizeof_struct_fi_cq_data_entry {
		e.buf, e.data = C.uintptr_t(uintptr(unsafe.Pointer(unsafe.SliceData(c.Buf)))), C.uint64_t(c.Data)
	}
	if size >= C.sizeof_struct_fi_cq_tagged_entry {
		e.tag = C.uint64_t(c.Tag)
	}
}

// weftReadCQ stops before an error, which stays queued for weftReadCQError.
//
//export weftReadCQ
func weftReadCQ(handle C.handle_t, buf unsafe.Pointer, room C.size_t, from *C.fi_addr_t, timeout C.int) C.ssize_t {
	q := queueAt(handle)
	n, none := 0, C.ssize_t(-C.FI_EAGAIN)
	var kinds weft.Flags
	take := func(c *weft.Completion) bool {
		switch {
		case c.Err != nil:
			none = -C.FI_EAVAIL
			return false
		case room == 0:
			none = 0
			return false
		case from != nil:
			unsafe.Slice(from, room)[n] = C.fi_addr_t(c.From)
		}
		putEntry(unsafe.Add(buf, uintptr(n)*q.stride), q.stride, c)
		n, kinds = n+1, kinds|c.Flags
		return true
	}
	limit := max(size(room), 1)
	if q.poll(limit, take) == 0 && timeout != 0 && none == -C.FI_EAGAIN {
		ctx, cancel := within(timeout)
		q.await(ctx, limit, take) // a timeout and a signal both read as FI_EAGAIN
		cancel()
	}
	// The caller would be back at once for the answer to that send, and entering Go again costs more than to look now.
	if n == 1 && limit > 1 && kinds&weft.Send != 0 && !q.answers.skips() {
		q.answers.judge(q.poll(limit-1, take) > 0 && kinds&weft.Recv != 0)
	}
	if n == 0 {
		q.domain.makeWay()
		return none
	}
	if from != nil {
		q.nameSources(unsafe.Slice(from, n))
	}
	return C.ssize_t(n)
}

//export weftReadCQError
func weftReadCQError(handle C.handle_t, out *C.struct_cq_err_entry) C.ssize_t {
	q := queueAt(handle)
	var c weft.Completion
	if q.poll(1, func(first *weft.Completion) bool { c = *first; return c.Err != nil }) == 0 {
		return -C.FI_EAGAIN
	}
	putEntry(unsafe.Pointer(out), C.sizeof_struct_cq_entry, &c)
	if out.olen = C.size_t(c.Overflow); q.failures.api >= v1_20 {
		out.src_addr = C.fi_addr_t(c.From)
		q.nameSources(unsafe.Slice(&out.src_addr, 1))
	}
	var data []byte
	code := codeOf(c.Err)
	if e, ok := errors.AsType[*weft.Error](c.Err); ok && code == weft.ErrAddrNotAvail && c.Flags&weft.Recv != 0 {
		data, _ = name{addr: e.Addr}.encode(q.domain.ticketed)
	} else if code == weft.ErrShutdown && c.Flags&weft.Recv != 0 {
		code = weft.ErrCanceled // how C programs know the receives that a disconnect flushes
	}
	q.failures.export(&out.failure, code, c.Err, data)
	return 1
}

//export weftSignal
func weftSignal(handle C.handle_t) C.int {
	return call(handle, func(q *completionQueue) error {
		q.signal()
		return nil
	})
}

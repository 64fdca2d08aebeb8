//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// A work is a deferred request. It has copied all but the caller's buffers, since programs reuse the structures.
type work struct {
	request unsafe.Pointer // names it to FI_CANCEL_WORK
	trigger *counter
	changes *counter // if any
	on      poster   // unless it only changes a counter

	start  func() error
	failed func(error) // reports that start has
	stop   func() bool
}

// A workQueue holds a domain's work until that has started.
type workQueue struct {
	background atomic.Int32 // that work, and the collectives under way

	mu      sync.Mutex // is held while work starts, so that what it uses stays open
	waiting map[*work]struct{}
}

// add starts w at once if it is due, and no other could be due before it.
func (q *workQueue) add(w *work, threshold uint64) (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if w.trigger.awaited == 0 && w.trigger.Value() >= threshold {
		return badPeer(w.start())
	}
	w.stop, err = w.trigger.AfterFunc(threshold, func() {
		for !q.try(w) {
			time.Sleep(holdFor) // the counter's later work waits too, which keeps the order
		}
	})
	if err == nil {
		q.waiting[w] = struct{}{}
		w.trigger.awaited++
		q.background.Add(1)
	}
	return err
}

// try reports false if w has to wait for room in its endpoint's queue.
func (q *workQueue) try(w *work) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, waits := q.waiting[w]; !waits {
		return true
	}
	err := w.start()
	if errors.Is(err, weft.ErrAgain) {
		return false
	}
	if q.remove(w); err != nil {
		w.failed(badPeer(err))
	}
	return true
}

func (q *workQueue) remove(w *work) {
	delete(q.waiting, w)
	w.trigger.awaited--
	q.background.Add(-1)
}

// cancel drops the chosen work, and reports whether there was any.
func (q *workQueue) cancel(chosen func(*work) bool) (some bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for w := range q.waiting {
		if chosen(w) {
			w.stop()
			q.remove(w)
			some = true
		}
	}
	return some
}

// uses reports whether any work waits for c, or is to change it.
func (q *workQueue) uses(c *counter) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for w := range q.waiting {
		if w.trigger == c || w.changes == c {
			return true
		}
	}
	return false
}

func (q *workQueue) cancelRequest(request unsafe.Pointer) error {
	if !q.cancel(func(w *work) bool { return w.request == request }) {
		return weft.ErrNoEntry
	}
	return nil
}

// flush takes nothing, a counter, or a request that names one: the manual does not say.
func (q *workQueue) flush(arg unsafe.Pointer) error {
	c, ok := find[*counter](arg)
	if arg != nil && !ok {
		if c, ok = find[*counter](unsafe.Pointer((*C.struct_fi_deferred_work)(arg).triggering_cntr)); !ok {
			return invalid("triggering_cntr is not an open counter of this provider")
		}
	}
	q.cancel(func(w *work) bool { return c == nil || w.trigger == c })
	return nil
}

// newWork returns the work for a request that changes the given counter, which may be null.
func (d *domain) newWork(request *C.struct_fi_deferred_work, changes *C.struct_fid_cntr) (*work, error) {
	w := &work{request: unsafe.Pointer(request)}
	w.trigger, _ = find[*counter](unsafe.Pointer(request.triggering_cntr))
	w.changes, _ = find[*counter](unsafe.Pointer(changes))
	if w.trigger == nil || w.trigger.domain != d || changes != nil && (w.changes == nil || w.changes.domain != d) {
		return nil, invalid("a counter of the request is not an open one of this domain")
	}
	return w, nil
}

//export weftQueueCount
func weftQueueCount(handle C.handle_t, request *C.struct_fi_deferred_work, op *C.struct_fi_op_cntr) C.int {
	return call(handle, func(d *domain) error {
		if op.cntr == nil || request.completion_cntr != nil {
			return invalid("work on a counter needs that, and has no completion_cntr")
		}
		w, err := d.newWork(request, op.cntr)
		if err != nil {
			return err
		}
		change, value := w.changes.Add, uint64(op.value)
		if request.op_type == C.FI_OP_CNTR_SET {
			change = w.changes.Set
		}
		w.start = func() error { change(value); return nil }
		return d.work.add(w, uint64(request.threshold))
	})
}

//export weftQueueTransfer
func weftQueueTransfer(handle C.handle_t, request *C.struct_fi_deferred_work, ep *C.struct_fid_ep, given *C.struct_transfer) C.int {
	return call(handle, func(d *domain) error {
		w, err := d.newWork(request, request.completion_cntr)
		if err != nil {
			return err
		}
		if w.on, _ = find[poster](unsafe.Pointer(ep)); w.on == nil || w.on.owner() != d {
			return invalid("the request's endpoint is not an open one of this domain")
		}
		t, err := keepTransfer(given)
		if err != nil {
			return err
		}
		var counts *weft.Counter
		if t.flags&C.FI_COMPLETION == 0 {
			t.flags, counts = t.flags|C.uint64_t(weft.Silent), w.on.unreadCounter()
		}
		if w.changes != nil {
			counts = w.changes.Counter
		}
		w.start = func() error { return w.on.post(t, counts) }
		w.failed = func(err error) {
			logger.Warn("deferred work cannot start: " + err.Error())
			c := counts
			if e, ok := w.on.(*endpoint); ok {
				e.queueFor(t.verb).post(failureOf(t, err))
				c = cmp.Or(c, e.counterFor(t.verb))
			}
			if c != nil {
				c.AddErrors(1)
			}
		}
		return d.work.add(w, uint64(request.threshold))
	})
}

// keepTransfer copies t and its lists.
func keepTransfer(given *C.struct_transfer) (*C.struct_transfer, error) {
	t, whole := *given, true
	t.local.iov, t.local.desc = keepList(t.local.iov, t.local.count, &whole), nil
	if t.access != nil {
		a := *t.access
		a.remote = keepList(a.remote, a.count, &whole)
		a.compare.iov, a.compare.desc = keepList(a.compare.iov, a.compare.count, &whole), nil
		a.result.iov, a.result.desc = keepList(a.result.iov, a.result.count, &whole), nil
		t.access = &a
	}
	switch {
	case !whole:
		return nil, errBadList
	case t.flags&unkeptFlags != 0:
		return nil, errBadFlags
	}
	return &t, nil
}

func keepList[T any](first *T, n C.size_t, whole *bool) *T {
	if n == 0 {
		return nil
	}
	if first == nil || n > C.MOST_PIECES {
		*whole = false
		return nil
	}
	return &slices.Clone(unsafe.Slice(first, n))[0]
}

var verbKinds = [...]weft.Flags{
	C.VERB_SEND: weft.Send, C.VERB_RECV: weft.Recv, C.VERB_WRITE: weft.RMA | weft.Write, C.VERB_READ: weft.RMA | weft.Read,
	C.VERB_ATOMIC: weft.Atomic | weft.Write, C.VERB_FETCH: weft.Atomic | weft.Read, C.VERB_COMPARE: weft.Atomic | weft.Read,
}

// failureOf returns the completion of a transfer that was refused.
func failureOf(t *C.struct_transfer, err error) weft.Completion {
	flags := verbKinds[t.verb] | weft.Flags(t.flags)&weft.Tagged
	if flags == weft.Send || flags == weft.Recv {
		flags |= weft.Untagged
	}
	return weft.Completion{Context: uint64(t.context), Err: err, Message: weft.Message{Flags: flags, Tag: uint64(t.tag)}}
}

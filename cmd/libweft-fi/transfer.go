//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// The flags that count for each verb. Others that only repeat what the call says
// are dropped, as libfabric's own providers do.
const (
	readFlags  = weft.More | weft.Fence | weft.Report | weft.Silent | weft.InjectComplete | weft.TransmitComplete | weft.DeliveryComplete
	writeFlags = readFlags | weft.RemoteData | weft.Inject | weft.MatchComplete
	recvFlags  = weft.Tagged | weft.More | weft.Report | weft.Silent | weft.MultiRecv | weft.Peek | weft.Claim | weft.Discard

	// unkeptFlags ask for what Weft does not do.
	unkeptFlags = C.FI_COMMIT_COMPLETE
)

var verbFlags = [...]weft.Flags{
	C.VERB_SEND: writeFlags | weft.Tagged, C.VERB_RECV: recvFlags, C.VERB_WRITE: writeFlags, C.VERB_READ: readFlags,
	C.VERB_ATOMIC: writeFlags, C.VERB_FETCH: writeFlags, C.VERB_COMPARE: writeFlags,
}

// A poster is an endpoint or a shared receive context.
type poster interface {
	object
	// post starts t. Counts, unless it is nil, stands in for the counter that is bound.
	post(t *C.struct_transfer, counts *weft.Counter) error
	owner() *domain
	// unreadCounter returns one for operations that the program's counters are not to show.
	unreadCounter() *weft.Counter
}

func (l *link) owner() *domain               { return l.domain }
func (l *link) unreadCounter() *weft.Counter { return l.unread }

//export weftPost
func weftPost(handle C.handle_t, t *C.struct_transfer) C.ssize_t {
	var err error = weft.ErrNoSys
	switch o := objectAt(handle).(type) {
	case *endpoint:
		err = o.post(t, nil)
	case *sharedRx:
		err = o.post(t, nil)
	}
	if err == nil {
		return 0
	}
	return C.ssize_t(status(badPeer(err)))
}

func (e *endpoint) post(t *C.struct_transfer, counts *weft.Counter) error {
	e.run.end()
	var op weft.Op
	op.Counter = counts
	if err := importOp(&op, t, e.caps); err != nil {
		return err
	}
	if op.Peer = e.peerOf(t.verb, t.addr); t.flags&C.FI_MULTICAST != 0 && t.verb == C.VERB_SEND {
		op.Peer = weft.Peer(t.addr)
	}
	if e.caps&screenedCaps != 0 {
		if err := e.screen(&op, t); err != nil {
			return err
		}
	}
	switch {
	case t.verb == C.VERB_RECV && e.directions&weft.Recv != 0:
		return e.PostRecv(&op)
	case t.verb == C.VERB_RECV || e.directions&weft.Send == 0:
		return weft.ErrNoSys
	case t.verb == C.VERB_SEND:
		return e.PostSend(&op)
	}
	return e.access(&op, t)
}

// peerOf ignores the source of a receive unless the caller has asked to direct them, as C does.
func (l *link) peerOf(verb C.enum_verb, addr C.fi_addr_t) weft.Peer {
	if verb == C.VERB_RECV && l.caps&weft.CapDirectedRecv == 0 {
		return weft.AnyPeer
	}
	return l.bits.peer(addr)
}

// importOp fills in all of op but its peer.
func importOp(op *weft.Op, t *C.struct_transfer, caps weft.Caps) (err error) {
	op.Flags, op.Context = weft.Flags(t.flags)&verbFlags[t.verb], uint64(t.context)
	op.Tag, op.Ignore, op.Data = uint64(t.tag), uint64(t.ignore), uint64(t.data)
	if op.Flags&weft.Tagged != 0 && caps&weft.CapTaggedMultiRecv == 0 {
		op.Flags &^= weft.MultiRecv // a default that is meant for untagged receives
	}
	if t.flags&(unkeptFlags|C.FI_TRIGGER) != 0 {
		err = importTrigger(op, t)
	}
	if t.region != nil && err == nil {
		return importDevice(op, t)
	}
	if iov := t.local.iov; t.local.count == 1 && t.verb < C.VERB_ATOMIC && iov != nil && int(iov.iov_len) > 0 && iov.iov_base != nil {
		op.Buf = view(iov.iov_base, iov.iov_len) // the common case, without the calls
	} else if t.verb < C.VERB_ATOMIC && err == nil {
		op.Buf, op.Bufs, err = buffers(t.local, 1)
	}
	if err != nil && t.verb == C.VERB_RECV && t.local.count == 1 && errors.Is(err, errNullBuffer) {
		return nil // programs post these for empty messages; a longer one is truncated
	}
	return err
}

func importTrigger(op *weft.Op, t *C.struct_transfer) error {
	if t.flags&unkeptFlags != 0 {
		return errBadFlags
	}
	trigger := C.weft_threshold(t.context)
	if trigger == nil {
		return refusal(weft.ErrNoSys, "the only trigger is a counter's threshold")
	}
	c, ok := find[*counter](unsafe.Pointer(trigger.cntr))
	if !ok {
		return invalid("the trigger's counter is not an open one of this provider")
	}
	op.Trigger, op.Threshold = c.Counter, uint64(trigger.threshold)
	return nil
}

type canceler interface {
	object
	Cancel(context uint64) error
}

// Cancel also finds what is held in a run.
func (e *endpoint) Cancel(context uint64) error {
	e.run.end()
	return e.Endpoint.Cancel(context)
}

// weftCancel succeeds also if it is too late, since the completion will tell.
//
//export weftCancel
func weftCancel(handle C.handle_t, context C.uintptr_t) C.int {
	return call(handle, func(o canceler) error {
		if err := o.Cancel(uint64(context)); !errors.Is(err, weft.ErrNoEntry) {
			return err
		}
		return nil
	})
}

//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// Entering Go costs more than posting a message. So once one that is flagged FI_MORE has been accepted,
// C holds the like ones after it, and whatever next enters Go for that endpoint posts them as a slice.

const (
	// holdFor is how long they wait if nothing does.
	holdFor = time.Millisecond
	// runRoom is what a queue must have free, so that other threads that are posting leave enough.
	runRoom = 8 * C.RUN_LENGTH
	// unheldFlags are those of messages that need a look before their call returns.
	unheldFlags = C.FI_INJECT | C.FI_PEEK | C.FI_CLAIM | C.FI_DISCARD
)

// A run is the Go half of C's. One that is nil can be ended and closed.
type run struct {
	isOpen atomic.Bool // until all of it has been posted
	link   *link
	ep     *weft.Endpoint // the link's, one load sooner
	pin    runtime.Pinner

	mu      sync.Mutex // guards the rest
	c       *C.struct_run
	ops     []weft.Op
	timer   *time.Timer
	ticking bool
	now     *weft.Counter // stays at zero
}

// runs holds those that have ever been open.
var runs sync.Map

func newRun(l *link) *run {
	r := &run{link: l, ep: l.Endpoint, c: (*C.struct_run)(C.calloc(1, C.sizeof_struct_run))}
	r.pin.Pin(r)
	r.c.handle = C.handle_t(r)
	return r
}

// weftPostMessage is weftPost for an endpoint that has a run, and so both directions and nothing to screen.
//
//export weftPostMessage
func weftPostMessage(handle C.handle_t, verb C.enum_verb, flags C.uint64_t, m *C.struct_message) C.ssize_t {
	r := (*run)(handle)
	r.end()
	var op weft.Op
	importMessage(&op, m, r.link.peerOf(verb, m.addr), weft.Flags(flags)&verbFlags[verb])
	var err error
	if verb == C.VERB_RECV {
		err = r.ep.PostRecv(&op)
	} else {
		err = r.ep.PostSend(&op)
	}
	if err != nil {
		return C.ssize_t(status(badPeer(err)))
	}
	if flags&C.FI_MORE != 0 {
		r.open(verb, flags)
	}
	return 0
}

func importMessage(op *weft.Op, m *C.struct_message, peer weft.Peer, flags weft.Flags) {
	op.Buf, op.Peer, op.Flags = unsafe.Slice((*byte)(m.buffer.iov_base), m.buffer.iov_len), peer, flags
	op.Tag, op.Ignore, op.Data, op.Context = uint64(m.tag), uint64(m.ignore), uint64(m.data), uint64(m.context)
}

func (r *run) state() *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&r.c.state)) }

// open follows the posting of a message.
func (r *run) open(verb C.enum_verb, flags C.uint64_t) {
	if flags&unheldFlags != 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	room, recvs := r.link.Room()
	if verb == C.VERB_RECV {
		room = recvs
	}
	if r.isOpen.Load() || room < runRoom || r.link.shares || r.now == nil && !r.prepare() {
		return
	}
	if !r.ticking {
		r.ticking = true
		r.timer.Reset(holdFor)
	}
	r.c.verb, r.c.flags, r.c.count = verb, flags, 0
	r.isOpen.Store(true)
	r.state().Store(C.RUN_OPEN)
}

func (r *run) prepare() bool {
	var err error
	if r.now, err = r.link.domain.NewCounter(); err != nil {
		return false
	}
	r.ops = make([]weft.Op, C.RUN_LENGTH)
	r.timer = time.AfterFunc(holdFor, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ticking = false
		r.post()
	})
	runs.Store(r, nil)
	return true
}

// end posts what is held.
func (r *run) end() {
	if r != nil && r.isOpen.Load() {
		r.flush()
	}
}

func (r *run) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.post()
}

// endRuns comes before a handle changes its meaning.
func endRuns() {
	for key := range runs.Range {
		r, _ := key.(*run)
		r.end()
	}
}

func (r *run) post() {
	if !r.isOpen.Load() {
		return
	}
	defer r.isOpen.Store(false)
	for !r.state().CompareAndSwap(C.RUN_OPEN, C.RUN_CLOSED) {
		runtime.Gosched()
	}
	l, ops, flags := r.link, r.ops[:r.c.count], weft.Flags(r.c.flags)&verbFlags[r.c.verb]
	for i := range ops {
		m := &r.c.held[i]
		importMessage(&ops[i], m, l.peerOf(r.c.verb, m.addr), flags)
		ops[i].Trigger = nil
	}
	postAll := l.PostSends
	if r.c.verb == C.VERB_RECV {
		postAll = l.PostRecvs
	}
	for len(ops) > 0 {
		n, err := postAll(ops)
		switch ops = ops[n:]; {
		case err == nil:
		case errors.Is(err, weft.ErrAgain):
			time.Sleep(holdFor)
		case ops[0].Trigger == nil:
			ops[0].Trigger = r.now // its call has succeeded, and so its refusal has to be a completion
		default:
			logger.Error(err.Error())
			ops = ops[1:]
		}
	}
}

// close follows that of the endpoint.
func (r *run) close() {
	if r == nil {
		return
	}
	runs.Delete(r)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.now != nil {
		r.timer.Stop()
		_ = r.now.Close()
	}
	C.free(unsafe.Pointer(r.c))
	r.pin.Unpin()
}

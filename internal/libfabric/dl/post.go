//go:build linux && (amd64 || arm64) && !portable

package dl

import (
	"fmt"
	"unsafe"

	"github.com/weft-fabric/weft/internal/ccall"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/libfabric"
	"github.com/weft-fabric/weft/internal/sys"
)

// pollBatch is how many completions one call can bring.
const pollBatch = 32

// A queue is what the data path of an endpoint needs.
type queue struct {
	frame       ccall.Frame
	entries     [pollBatch]cEntry
	failure     cFailure
	completions [pollBatch]libfabric.Completion
}

// A room is that of an op. Providers may keep using all of it until the completion.
type room struct {
	_        cContext
	transfer cTransfer
	iov      cIovec
	desc     uintptr
	remote   cRemote
}

var _ [unsafe.Sizeof(libfabric.Op{}.Room) - unsafe.Sizeof(room{})]byte

var errRegionClosed = errno.IO.With("a buffer is no longer registered")

func (e *endpoint) Inject(b []byte, to libfabric.Peer) error {
	e.mu.Lock()
	result := e.frame.Call(uintptr(e.ep.msg.inject), uintptr(unsafe.Pointer(e.ep)), uintptr(sys.Address(&b[0])), uintptr(len(b)), uintptr(to))
	e.mu.Unlock()
	return e.lib.check("fi_inject", result)
}

func (e *endpoint) Post(op *libfabric.Op) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var desc uintptr
	if r, ok := op.Region.(*region); ok {
		if r.mr == nil {
			return errRegionClosed
		}
		desc = r.mr.desc
	}
	ep, addr, size, context := uintptr(unsafe.Pointer(e.ep)), op.Local.Addr(), op.Local.Len(), sys.Address(op)
	switch op.Verb {
	case libfabric.Recv:
		return e.lib.check("fi_recv", e.frame.Call(uintptr(e.ep.msg.recv), ep, uintptr(addr), uintptr(size), desc, anyPeer, uintptr(context)))
	case libfabric.Send:
		return e.lib.check("fi_send", e.frame.Call(uintptr(e.ep.msg.send), ep, uintptr(addr), uintptr(size), desc, uintptr(op.Peer), uintptr(context)))
	}
	r := (*room)(unsafe.Pointer(&op.Room))
	r.iov, r.desc, r.remote = cIovec{base: addr, size: size}, desc, cRemote{addr: op.Addr, size: size, key: op.Key}
	r.transfer = cTransfer{
		iov: sys.Address(&r.iov), desc: sys.Address(&r.desc), count: 1, peer: uint64(op.Peer),
		remote: sys.Address(&r.remote), remotes: 1, context: context,
	}
	transfer := uintptr(sys.Address(&r.transfer))
	if op.Verb == libfabric.Read {
		return e.lib.check("fi_readmsg", e.frame.Call(uintptr(e.ep.rma.read), ep, transfer, flagCompletion))
	}
	return e.lib.check("fi_writemsg", e.frame.Call(uintptr(e.ep.rma.write), ep, transfer, flagCompletion|flagDelivery))
}

func (e *endpoint) Poll() []libfabric.Completion {
	e.mu.Lock()
	n := e.frame.Call(uintptr(e.cq.ops.read), uintptr(unsafe.Pointer(e.cq)), uintptr(unsafe.Pointer(&e.entries)), pollBatch)
	if e.mu.Unlock(); n == -errAvailable {
		return e.readFailure()
	}
	for i, entry := range e.entries[:max(n, 0)] {
		e.completions[i] = libfabric.Completion{Op: entry.context, Len: entry.size}
	}
	return e.completions[:max(n, 0)]
}

func (e *endpoint) readFailure() []libfabric.Completion {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.failure = (cFailure{}); e.frame.Call(uintptr(e.cq.ops.readFailure), uintptr(unsafe.Pointer(e.cq)), uintptr(unsafe.Pointer(&e.failure)), 0) <= 0 {
		return nil
	}
	words, _ := e.lib.strerror.text(uintptr(max(e.failure.code, -e.failure.code)))
	err := errno.ConnReset.With(fmt.Sprintf("libfabric: %s (the provider's code is %d)", words, e.failure.own))
	return append(e.completions[:0], libfabric.Completion{Op: e.failure.context, Err: err})
}

//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"slices"

	"github.com/weft-fabric/weft/internal/ccall"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
)

// A receiver posts to the receive queue of a queue pair or to a shared one.
type receiver struct {
	ccall.Frame
	name        string
	post, queue uintptr
	recvs       []recv
	bad         uint64
}

type recv struct {
	c       cRecv
	segment cSegment
}

func segment(b []byte, key uint32) cSegment {
	return cSegment{addr: sys.Address(&b[0]), len: uint32(len(b)), key: key}
}

func (r *receiver) PostRecv(requests []rdma.Recv) (int, error) {
	r.recvs = slices.Grow(r.recvs[:0], len(requests))[:len(requests)]
	var next uint64
	for i := len(requests) - 1; i >= 0; i-- {
		from, to := &requests[i], &r.recvs[i]
		to.segment = segment(from.Data, from.Key)
		to.c = cRecv{id: from.ID, next: next, segment: sys.Address(&to.segment), segments: 1}
		next = sys.Address(&to.c)
	}
	r.bad = 0
	err := check(r.name, r.Call(r.post, r.queue, uintptr(next), address(&r.bad)))
	if err == nil {
		return len(requests), nil
	}
	for i := range r.recvs {
		if sys.Address(&r.recvs[i].c) == r.bad {
			return i, err
		}
	}
	// The requests are in the queue, but the doorbell has failed.
	return len(requests), err
}

type srq struct {
	receiver
	lib    *library
	c      handle
	number uint32
	locked uint64
}

func (d *device) srq(c handle, attr *cSRQAttr) *srq {
	r := receiver{name: "ibv_post_srq_recv", post: d.context.postSRQRecv, queue: uintptr(c)}
	return &srq{lib: d.lib, c: c, receiver: r, locked: d.lock(rdma.SRQBytes(int(attr.depth)))}
}

func (d *pd) NewSRQ(depth int, xrc rdma.CQ) (rdma.SRQ, error) {
	attr := &cSRQAttr{depth: uint32(depth), segments: 1}
	if on, ok := xrc.(*cq); ok {
		return d.newXRCSRQ(attr, on)
	}
	c, err := create(d.lib, "ibv_create_srq", func() handle { return d.lib.createSRQ(d.c, attr) })
	if err != nil {
		return nil, err
	}
	return d.srq(c, attr), nil
}

func (s *srq) Number() uint32 { return s.number }

func (s *srq) Close() {
	s.lib.unlock(s.locked)
	s.lib.destroySRQ(s.c)
}

//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"slices"

	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
)

type qp struct {
	receiver
	d       *device
	c       *cQP
	cq, srq handle
	kind    rdma.QPType
	inline  int
	locked  uint64
	sends   []send
}

type send struct {
	c       cSend
	segment cSegment
}

func (d *device) qp(c *cQP, kind rdma.QPType, inline int) *qp {
	r := receiver{name: "ibv_post_recv", post: d.context.postRecv, queue: address(c)}
	return &qp{receiver: r, d: d, c: c, kind: kind, inline: inline}
}

func (d *pd) NewQP(cfg rdma.QPConfig) (rdma.QP, error) {
	if cfg.Type == rdma.XRCRecv {
		return d.newTarget()
	}
	on := cfg.CQ.(*cq).c
	attr := cQPInitAttr{
		kind: cfg.Type, sendCQ: on, recvCQ: on, inline: uint32(cfg.Inline),
		sendDepth: uint32(cfg.SendDepth), sendSegments: 1,
		recvDepth: uint32(cfg.RecvDepth), recvSegments: uint32(min(cfg.RecvDepth, 1)),
	}
	if shared, ok := cfg.SRQ.(*srq); ok {
		attr.srq = shared.c
	}
	c, err := create(d.lib, "ibv_create_qp", func() *cQP { return d.lib.createQP(d.c, &attr) })
	switch {
	case err == nil:
		q := d.qp(c, cfg.Type, int(attr.inline))
		q.cq, q.srq, q.locked = on, attr.srq, d.lock(rdma.QPBytes(cfg))
		return q, nil
	case cfg.Inline > 0:
		// No query tells how much a device can inline, and drivers refuse too much with any errno, or with none.
		cfg.Inline /= 2
		return d.NewQP(cfg)
	}
	return nil, err
}

func (q *qp) Number() uint32 { return q.c.number }
func (q *qp) Inline() int    { return q.inline }
func (q *qp) Break() error   { return q.modify(&cQPAttr{state: stateError}, maskState) }

func (q *qp) Close() {
	q.d.monitor.forget(q)
	q.d.lib.unlock(q.locked)
	q.d.lib.destroyQP(q.c)
}

func (q *qp) Allow(access rdma.Access) error {
	return q.modify(&cQPAttr{state: stateRTS, access: access}, maskState|maskAccess)
}

func (q *qp) Query() (rdma.Access, rdma.Class, error) {
	attr := new(cQPAttr)
	err := check("ibv_query_qp", q.d.lib.queryQP(q.c, attr, maskAccess|maskPath, new(cQPInitAttr)))
	return attr.access & rdma.AnyRemote, rdma.Class{Traffic: attr.path.Traffic, Level: attr.path.Level}, err
}

func (q *qp) modify(attr *cQPAttr, mask int32) error {
	return check("ibv_modify_qp", q.d.lib.modifyQP(q.c, attr, mask))
}

func (q *qp) PostSend(requests []rdma.Send) error {
	q.sends = slices.Grow(q.sends[:0], len(requests))[:len(requests)]
	var next uint64
	for i := len(requests) - 1; i >= 0; i-- {
		to := &q.sends[i]
		to.fill(&requests[i], next)
		next = sys.Address(&to.c)
	}
	return check("ibv_post_send", q.Call(q.d.context.postSend, q.queue, uintptr(next), address(&q.bad)))
}

func (s *send) fill(r *rdma.Send, next uint64) {
	c := &s.c
	*c = cSend{id: r.ID, next: next, op: r.Op, flags: r.Flags, where: r.RemoteAddr, low: r.RemoteKey, srq: r.Target}
	switch {
	case r.Op == rdma.OpBind:
		c.window, c.windowKey, c.windowMR = r.Window.(*window).c, r.Window.Key(), r.MR.(*mr).c
		c.windowAddr, c.windowLen, c.windowAccess = r.Range.Addr, uint64(r.Range.Len), rdma.RemoteRead
	case len(r.Data) > 0:
		s.segment = segment(r.Data, r.Key)
		c.segment, c.segments = sys.Address(&s.segment), 1
	case r.Range.Len > 0:
		s.segment = cSegment{addr: r.Range.Addr, len: uint32(r.Range.Len), key: r.Key}
		c.segment, c.segments = sys.Address(&s.segment), 1
	}
	if way, ok := r.AH.(*ah); ok {
		c.where, c.low, c.high = uint64(way.c), r.Target, r.RemoteKey
	} else if r.Op == rdma.OpFetchAdd || r.Op == rdma.OpCompareSwap {
		// Both architectures are little-endian.
		c.low, c.high, c.swap, c.key = uint32(r.Operand), uint32(r.Operand>>32), r.Swap, r.RemoteKey
	}
}

//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"cmp"
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/collective"
)

// A step is a collective operation whose arguments have been checked.
type step struct {
	kind     C.enum_fi_collective_op
	group    *collective.Group
	dst, src []byte
	root     int
}

// A performer makes a step.
type performer func(context.Context, *step) error

// performerFor returns nil for a combination that Weft lacks.
func performerFor(kind C.enum_fi_collective_op, t weft.Datatype, op weft.AtomicOp) performer {
	switch kind {
	case C.FI_BARRIER:
		return move
	case C.FI_BROADCAST, C.FI_ALLTOALL, C.FI_ALLGATHER, C.FI_SCATTER, C.FI_GATHER:
		if reducers[t] != nil {
			return move
		}
	case C.FI_ALLREDUCE, C.FI_REDUCE_SCATTER, C.FI_REDUCE:
		if reducer := reducers[t]; reducer != nil {
			return reducer(op)
		}
	}
	return nil
}

// move performs the steps that do not look at their elements.
func move(ctx context.Context, s *step) error {
	switch s.kind {
	case C.FI_BROADCAST:
		return collective.Broadcast(ctx, s.group, s.dst, s.root)
	case C.FI_ALLTOALL:
		return collective.Alltoall(ctx, s.group, s.dst, s.src)
	case C.FI_ALLGATHER:
		return collective.Allgather(ctx, s.group, s.dst, s.src)
	case C.FI_SCATTER:
		return collective.Scatter(ctx, s.group, s.dst, s.src, s.root)
	case C.FI_GATHER:
		return collective.Gather(ctx, s.group, s.dst, s.src, s.root)
	}
	return collective.Barrier(ctx, s.group)
}

// blocks returns how many times count elements the source and the result have on a member.
func (s *step) blocks(rank, all int) (src, dst int) {
	atRoot := 0
	if s.root == rank {
		atRoot = 1
	}
	switch s.kind {
	case C.FI_BROADCAST:
		return 0, 1
	case C.FI_ALLTOALL:
		return all, all
	case C.FI_ALLREDUCE:
		return 1, 1
	case C.FI_ALLGATHER:
		return 1, all
	case C.FI_REDUCE_SCATTER:
		return all, 1
	case C.FI_REDUCE:
		return 1, atRoot
	case C.FI_SCATTER:
		return all * atRoot, 1
	case C.FI_GATHER:
		return 1, all * atRoot
	}
	return 0, 0
}

// mostElements bounds a count, so that the bytes of all members cannot overflow.
const mostElements = math.MaxInt32

// prepare refuses here what is wrong with c alone, since in package collective that would break the group.
func (t *team) prepare(c *C.struct_collective) (func(context.Context, *collective.Group) error, error) {
	s, datatype := &step{kind: c.kind}, weft.Datatype(c.datatype)
	perform := performerFor(c.kind, datatype, weft.AtomicOp(c.op))
	switch c.kind {
	case C.FI_BROADCAST, C.FI_REDUCE, C.FI_SCATTER, C.FI_GATHER:
		s.root = slices.Index(t.peers, t.link.bits.peer(c.root))
	}
	switch {
	case perform == nil:
		return nil, weft.ErrNotSupported
	case s.root < 0:
		return nil, invalid("root_addr is not that of a member")
	case c.count > mostElements:
		return nil, weft.ErrMessageSize
	}
	var errs [2]error
	src, dst := s.blocks(t.rank, len(t.peers))
	s.src, errs[0] = piece(&C.struct_iovec{c.source, c.count * C.size_t(src)}, datatype.Size())
	s.dst, errs[1] = piece(&C.struct_iovec{c.result, c.count * C.size_t(dst)}, datatype.Size())
	switch inject := c.flags&C.FI_INJECT != 0; {
	case cmp.Or(errs[:]...) != nil:
		return nil, cmp.Or(errs[:]...)
	case inject && c.kind == C.FI_BROADCAST && s.root == t.rank:
		s.dst = slices.Clone(s.dst)
	case inject:
		s.src = slices.Clone(s.src)
	}
	return func(ctx context.Context, group *collective.Group) error {
		if s.group = group; s.overlaps() {
			s.src = slices.Clone(s.src)
		}
		return perform(ctx, s)
	}, nil
}

// overlaps reports whether the buffers share memory, other than for a reduction in place.
func (s *step) overlaps() bool {
	src, dst := uintptr(unsafe.Pointer(unsafe.SliceData(s.src))), uintptr(unsafe.Pointer(unsafe.SliceData(s.dst)))
	if src == dst && (s.kind == C.FI_ALLREDUCE || s.kind == C.FI_REDUCE) {
		return false
	}
	return src < dst+uintptr(len(s.dst)) && dst < src+uintptr(len(s.src))
}

//export weftQueryCollective
func weftQueryCollective(kind C.enum_fi_collective_op, attr *C.struct_fi_collective_attr) C.int {
	datatype := weft.Datatype(attr.datatype)
	switch {
	case attr.mode != 0:
		return status(invalid("mode is reserved"))
	case performerFor(kind, datatype, weft.AtomicOp(attr.op)) == nil:
		return -C.FI_EOPNOTSUPP
	case kind == C.FI_BARRIER:
		attr.datatype_attr = C.struct_fi_atomic_attr{}
	default:
		attr.datatype_attr.count, attr.datatype_attr.size = mostElements, C.size_t(datatype.Size())
	}
	attr.max_members = math.MaxInt32
	return 0
}

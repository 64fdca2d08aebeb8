package collective

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// A step's operations are kept from one to the next, since few of their many fields change.
type step struct{ out, in weft.Op }

func (g *Group) sendOp(to int, out []byte) *weft.Op {
	op := &g.step.out
	op.Buf, op.Peer, op.Tag, op.Flags, op.Counter = out, g.peers[to], g.tag, weft.Tagged, g.counter
	return op
}

func (g *Group) recvOp(from int, in []byte) *weft.Op {
	op := &g.step.in
	op.Buf, op.Peer, op.Tag, op.Ignore, op.Flags, op.Counter = in, g.peers[from], g.tag, checked, weft.Tagged, g.counter
	return op
}

func (g *Group) send(ctx context.Context, to int, out []byte) error {
	if err := g.ep.SendOp(ctx, g.sendOp(to, out)); err != nil {
		return fmt.Errorf("to rank %d: %w", g.name(to), err)
	}
	return nil
}

// recv fills in with the next message from a rank.
func (g *Group) recv(ctx context.Context, from int, in []byte) error {
	msg, err := g.ep.RecvOp(ctx, g.recvOp(from, in))
	if err != nil || msg.Tag != g.tag || msg.Len != len(in) {
		return g.explain(from, &msg, err)
	}
	return nil
}

// exchange is send and recv, for a step in which every rank does both.
func (g *Group) exchange(ctx context.Context, to int, out []byte, from int, in []byte) error {
	msg, err := g.ep.SendRecv(ctx, g.sendOp(to, out), g.recvOp(from, in))
	if err == nil && msg.Tag == g.tag && msg.Len == len(in) {
		return nil
	}
	if failure, ok := errors.AsType[*weft.Error](err); ok && failure.Op == "send" && (msg.Tag == 0 || msg.Tag == g.tag) {
		return fmt.Errorf("to rank %d: %w", g.name(to), err)
	}
	return g.explain(from, &msg, err)
}

// explain returns the error for a receive that did not bring what was due.
func (g *Group) explain(from int, msg *weft.Message, err error) error {
	switch from = g.name(from); {
	case msg.Tag&noticeBit != 0:
		return parseNotice(msg.Data, from)
	case err == nil || errors.Is(err, weft.ErrTruncated) || msg.Tag != 0 && msg.Tag != g.tag:
		return invalid("rank %d differs in length, element type, root or order of calls", from)
	default:
		return fmt.Errorf("from rank %d: %w", from, err)
	}
}

// block returns the i-th run of n elements in s.
func block[T weft.Number](s []T, i, n int) []T { return s[i*n : (i+1)*n] }

// A blocks returns the bytes that belong to a rank.
type blocks func(rank int) []byte

// evenly returns the blocks of s, which have n bytes each.
func evenly(s []byte, n int) blocks { return func(rank int) []byte { return block(s, rank, n) } }

func blocksOf[T weft.Number](list [][]T) blocks {
	return func(rank int) []byte { return weft.Bytes(list[rank]) }
}

// place copies src to dst, unless it is there already.
func place[T weft.Number](dst, src []T) {
	if !same(dst, src) {
		copy(dst, src)
	}
}

// same reports whether a and b start at the same element.
func same[T weft.Number](a, b []T) bool { return len(a) > 0 && len(b) > 0 && &a[0] == &b[0] }

// size returns the bytes in n elements.
func size[T weft.Number](n int) int { return n * int(unsafe.Sizeof(T(0))) }

// perPiece returns the elements in a piece.
func perPiece[T weft.Number]() int { return piece / size[T](1) }

// scratch returns n elements that are good until it is next called.
func scratch[T weft.Number](g *Group, n int) []T {
	if words := (size[T](n) + 7) / 8; len(g.spare) < words {
		g.spare = make([]uint64, words)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(g.spare))), n)
}

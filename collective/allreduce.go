package collective

import (
	"context"
	"math/bits"

	"github.com/weft-fabric/weft"
)

// Allreduce combines the src of all ranks, element by element, into the dst of
// each, which must be as long and may be src itself.
//
// Every rank gets the same bits. The order of combining depends only on the
// group's size and the vector's, so a floating-point result is also repeatable.
func Allreduce[T weft.Number](ctx context.Context, g *Group, dst, src []T, op Op[T]) error {
	if err := g.begin(call{allreduce, weft.DatatypeOf[T](), len(src), 0}); err != nil {
		return err
	}
	err := op.check("dst", len(dst), len(src))
	switch {
	case err != nil:
	case g.Size() == 1:
		place(dst, src)
	case len(weft.Bytes(src)) <= small:
		err = doubling(ctx, g, dst, src, scratch[T](g, len(src)), op)
	default:
		err = doubling(ctx, g, nil, nil, nil, op)
		// Each stretch goes round twice while it is in the cache.
		step := g.Size() * perPiece[T]()
		for at := 0; at < len(src) && err == nil; at += step {
			end := min(at+step, len(src))
			err = ringAllreduce(ctx, g, dst[at:end], src[at:end], op)
		}
	}
	return g.end(err)
}

// doubling is an allreduce by recursive doubling, which receives into in. It
// takes a power of two of ranks, so some even ones leave their part to the next.
func doubling[T weft.Number](ctx context.Context, g *Group, dst, src, in []T, op Op[T]) error {
	active := 1 << (bits.Len(uint(g.Size())) - 1)
	pairs := g.Size() - active
	index, paired := g.rank-pairs, g.rank < 2*pairs
	if paired && g.rank%2 == 0 {
		if err := g.send(ctx, g.rank+1, weft.Bytes(src)); err != nil {
			return err
		}
		return g.recv(ctx, g.rank+1, weft.Bytes(dst))
	} else if paired {
		if err := g.recv(ctx, g.rank-1, weft.Bytes(in)); err != nil {
			return err
		}
		op(dst, in, src)
		index, src = g.rank/2, dst
	}
	for d := 1; d < active; d *= 2 {
		other := index ^ d
		other = min(2*other+1, other+pairs)
		if err := g.exchange(ctx, other, weft.Bytes(src), other, weft.Bytes(in)); err != nil {
			return err
		}
		// Both put the operands in one order, on which a NaN's bits depend.
		if other < g.rank {
			op(dst, in, src)
		} else {
			op(dst, src, in)
		}
		src = dst
	}
	if paired {
		return g.send(ctx, g.rank-1, weft.Bytes(dst))
	}
	return nil
}

// ringAllreduce reduces one part of the vector on each rank, and then gathers them.
func ringAllreduce[T weft.Number](ctx context.Context, g *Group, dst, src []T, op Op[T]) error {
	out := part(g, src, g.after(-1))
	for step := 2; step <= g.Size(); step++ {
		mine, result := part(g, src, g.after(-step)), part(g, dst, g.after(-step))
		in := result
		if same(mine, result) {
			in = scratch[T](g, len(mine))
		}
		if err := g.exchange(ctx, g.after(1), weft.Bytes(out), g.after(-1), weft.Bytes(in)); err != nil {
			return err
		}
		op(result, in, mine)
		out = result
	}
	return ringAllgather(ctx, g, dst)
}

// part returns a rank's share of s. The shares differ in length by one at most.
func part[T weft.Number](g *Group, s []T, rank int) []T {
	n, extra := len(s)/g.Size(), len(s)%g.Size()
	return s[rank*n+min(rank, extra) : (rank+1)*n+min(rank+1, extra)]
}

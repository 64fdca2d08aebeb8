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
// vector's length, on which ranks share a host and on [Group.Map], so a floating-point
// result is also repeatable.
func Allreduce[T weft.Number](ctx context.Context, g *Group, dst, src []T, op Op[T]) error {
	if err := g.begin(ctx, call{allreduce, weft.DatatypeOf[T](), len(src), 0}); err != nil {
		return err
	}
	err := op.check("dst", len(dst), len(src))
	if err == nil && g.Size() > 1 {
		err = g.survey(ctx)
	}
	switch {
	case err != nil:
	case g.Size() == 1:
		place(dst, src)
	case size[T](len(src)) > small:
		err = allreduceLong(ctx, g, dst, src, op)
	case g.layout.tiered():
		err = shortByHost(ctx, g.layout, dst, src, op)
	default:
		err = doubling(ctx, g, dst, src, scratch[T](g, len(src)), op)
	}
	return g.end(err)
}

func allreduceLong[T weft.Number](ctx context.Context, g *Group, dst, src []T, op Op[T]) (err error) {
	if g.layout.tiered() {
		err = shortByHost(ctx, g.layout, nil, nil, op)
	} else {
		err = doubling(ctx, g, nil, nil, nil, op)
	}
	if l := g.layout; err == nil && (l.tiered() || l.windows != nil) {
		return longByHost(ctx, l, dst, src, op)
	}
	// Each stretch goes round twice while it is in the cache.
	step := g.Size() * perPiece[T]()
	for at := 0; at < len(src) && err == nil; at += step {
		end := min(at+step, len(src))
		err = ringAllreduce(ctx, g, dst[at:end], src[at:end], op)
	}
	return err
}

// doubling is an allreduce by recursive doubling, which may receive into spare. It
// takes a power of two of ranks, so some even ones leave their part to the next.
func doubling[T weft.Number](ctx context.Context, g *Group, dst, src, spare []T, op Op[T]) error {
	in := dst // until that holds a result, since a third vector may not fit in the cache
	if same(dst, src) {
		in = spare
	}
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
		index, src, in = g.rank/2, dst, spare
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
		src, in = dst, spare
	}
	if paired {
		return g.send(ctx, g.rank-1, weft.Bytes(dst))
	}
	return nil
}

// ringAllreduce reduces one part of the vector on each rank, and then gathers them.
func ringAllreduce[T weft.Number](ctx context.Context, g *Group, dst, src []T, op Op[T]) error {
	out := part(src, g.after(-1), g.Size())
	for step := 2; step <= g.Size(); step++ {
		mine, result := part(src, g.after(-step), g.Size()), part(dst, g.after(-step), g.Size())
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
	return g.ringAllgather(ctx, func(rank int) []byte { return weft.Bytes(part(dst, rank, g.Size())) })
}

// part returns a rank's share of s. The shares differ in length by one at most.
func part[T weft.Number](s []T, rank, ranks int) []T {
	n, extra := len(s)/ranks, len(s)%ranks
	return s[rank*n+min(rank, extra) : (rank+1)*n+min(rank+1, extra)]
}

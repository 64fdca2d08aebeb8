package collective

import (
	"context"

	"github.com/weft-fabric/weft"
)

// Allgather copies rank i's src to the i-th block of every rank's dst, which
// holds a block as long as src for each rank. Src may be the caller's own block.
func Allgather[T weft.Number](ctx context.Context, g *Group, dst, src []T) error {
	if err := g.begin(call{allgather, weft.DatatypeOf[T](), len(src), 0}); err != nil {
		return err
	}
	err := checkLen("dst", len(dst), g.Size()*len(src))
	switch {
	case err != nil:
	case size[T](len(dst)) <= small:
		err = g.bruckAllgather(ctx, weft.Bytes(dst), weft.Bytes(src))
	default:
		place(block(dst, g.rank, len(src)), src)
		if err = g.disseminate(ctx); err == nil {
			err = ringAllgather(ctx, g, dst)
		}
	}
	return g.end(err)
}

// bruckAllgather doubles in each step the run of blocks that a rank has, which
// starts with its own.
func (g *Group) bruckAllgather(ctx context.Context, dst, src []byte) error {
	blocks, n := scratch[byte](g, len(dst)), len(src)
	copy(blocks, src)
	for d := 1; d < g.Size(); d *= 2 {
		run := min(d, g.Size()-d) * n
		if err := g.exchange(ctx, g.after(-d), blocks[:run], g.after(d), blocks[d*n:][:run]); err != nil {
			return err
		}
	}
	rotate(dst, blocks, (g.Size()-g.rank)*n)
	return nil
}

// ringAllgather passes each rank's part of s round the ring.
func ringAllgather[T weft.Number](ctx context.Context, g *Group, s []T) error {
	for step := 1; step < g.Size(); step++ {
		out, in := part(g, s, g.after(1-step)), part(g, s, g.after(-step))
		if err := g.exchange(ctx, g.after(1), weft.Bytes(out), g.after(-1), weft.Bytes(in)); err != nil {
			return err
		}
	}
	return nil
}

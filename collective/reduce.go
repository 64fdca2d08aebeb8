package collective

import (
	"context"

	"github.com/weft-fabric/weft"
)

// Reduce combines the src of all ranks, element by element, into root's dst,
// which must be as long and may be src itself. Other ranks' dst is ignored.
func Reduce[T weft.Number](ctx context.Context, g *Group, dst, src []T, op Op[T], root int) error {
	if err := g.begin(call{reduce, weft.DatatypeOf[T](), len(src), root}); err != nil {
		return err
	}
	if g.rank != root {
		dst = src // for its length
	}
	if err := op.check("dst", len(dst), len(src)); err != nil {
		return g.end(err)
	}
	t, err := g.route(ctx, root, size[T](len(src)))
	step := min(len(src), perPiece[T]())
	spare := scratch[T](g, 2*step)
	for at := 0; err == nil && at < max(len(src), 1); at += max(step, 1) {
		end := min(at+step, len(src))
		result := dst[at:end]
		if g.rank != root {
			result = spare[step:][:end-at]
		}
		err = reduceUp(ctx, g, t, result, src[at:end], spare[:end-at], op)
	}
	return g.end(err)
}

// reduceUp combines mine with what the children send, by way of in and result,
// and gives that to the parent. At the root it stays in result.
func reduceUp[T weft.Number](ctx context.Context, g *Group, t tree, result, mine, in []T, op Op[T]) error {
	for d := 1; d < t.span; d *= 2 {
		if err := g.recv(ctx, g.after(d), weft.Bytes(in)); err != nil {
			return err
		}
		op(result, mine, in)
		mine = result
	}
	if t.parent >= 0 {
		return g.send(ctx, t.parent, weft.Bytes(mine))
	}
	place(result, mine)
	return nil
}

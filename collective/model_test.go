package collective

import (
	"context"
	"slices"
)

// values returns elements from and onwards of a rank's endless input.
func values(rank, from, n int) []int64 {
	s := make([]int64, n)
	for i := range s {
		s[i] = int64(rank+1) * (int64(from+i+rank+1) * 0x5851f42d4c957f2d)
	}
	return s
}

// sums returns the same stretch of all ranks' inputs, added serially.
func sums(ranks, from, n int) []int64 {
	s := make([]int64, n)
	for r := range ranks {
		for i, x := range values(r, from, n) {
			s[i] += x
		}
	}
	return s
}

// joined returns the same stretch of all ranks' inputs, end to end.
func joined(ranks, from, n int) (s []int64) {
	for r := range ranks {
		s = append(s, values(r, from, n)...)
	}
	return s
}

// A trial is the arguments of one call.
type trial struct {
	n       int // elements in the vector, or in a block
	root    int
	inPlace bool
}

// output returns s itself for a call in place, and else fresh memory.
func (c trial) output(s []int64) []int64 {
	if c.inPlace {
		return s
	}
	return make([]int64, len(s))
}

// input returns s, for a call in place as a copy in dst.
func (c trial) input(dst, s []int64) []int64 {
	if c.inPlace {
		return dst[:copy(dst, s)]
	}
	return s
}

// models has, for each kind, a call that is checked against a serial computation.
var models = [...]func(context.Context, *Group, trial) error{
	barrier: func(ctx context.Context, g *Group, _ trial) error { return Barrier(ctx, g) },
	broadcast: func(ctx context.Context, g *Group, c trial) error {
		buf := values(g.rank, 0, c.n)
		return compare(g, Broadcast(ctx, g, buf, c.root), buf, values(c.root, 0, c.n))
	},
	reduce: func(ctx context.Context, g *Group, c trial) error {
		src := values(g.rank, 0, c.n)
		if g.rank != c.root {
			return compare(g, Reduce(ctx, g, nil, src, Sum, c.root), src, values(g.rank, 0, c.n))
		}
		dst := c.output(src)
		return compare(g, Reduce(ctx, g, dst, src, Sum, c.root), dst, sums(g.Size(), 0, c.n))
	},
	allreduce: func(ctx context.Context, g *Group, c trial) error {
		src := values(g.rank, 0, c.n)
		dst := c.output(src)
		err := compare(g, Allreduce(ctx, g, dst, src, Sum), dst, sums(g.Size(), 0, c.n))
		if c.inPlace {
			return err
		}
		return compare(g, err, src, values(g.rank, 0, c.n))
	},
	reduceScatter: func(ctx context.Context, g *Group, c trial) error {
		src := values(g.rank, 0, g.Size()*c.n)
		dst := c.output(block(src, g.rank, c.n))
		return compare(g, ReduceScatter(ctx, g, dst, src, Sum), dst, sums(g.Size(), g.rank*c.n, c.n))
	},
	gather: func(ctx context.Context, g *Group, c trial) error {
		src := values(g.rank, 0, c.n)
		if g.rank != c.root {
			return Gather(ctx, g, nil, src, c.root)
		}
		dst := make([]int64, g.Size()*c.n)
		return compare(g, Gather(ctx, g, dst, c.input(block(dst, g.rank, c.n), src), c.root), dst, joined(g.Size(), 0, c.n))
	},
	allgather: func(ctx context.Context, g *Group, c trial) error {
		dst := make([]int64, g.Size()*c.n)
		src := c.input(block(dst, g.rank, c.n), values(g.rank, 0, c.n))
		return compare(g, Allgather(ctx, g, dst, src), dst, joined(g.Size(), 0, c.n))
	},
	scatter: func(ctx context.Context, g *Group, c trial) error {
		var src []int64
		dst := make([]int64, c.n)
		if g.rank == c.root {
			src = values(g.rank, 0, g.Size()*c.n)
			dst = c.output(block(src, g.rank, c.n))
		}
		return compare(g, Scatter(ctx, g, dst, src, c.root), dst, values(c.root, g.rank*c.n, c.n))
	},
	allToAll: func(ctx context.Context, g *Group, c trial) error {
		src := values(g.rank, 0, g.Size()*c.n)
		dst := slices.Clone(src)
		return compare(g, Alltoall(ctx, g, dst, src), dst, joined(g.Size(), g.rank*c.n, c.n))
	},
}

// Lengths that take each algorithm.
const (
	short  = 3
	medium = small/8 + 5
	long   = 256<<10/8 + 7 // beyond every eager limit
)

// everything makes each kind of call with each length, going through the roots.
func everything(ctx context.Context, g *Group, lengths ...int) error {
	for i, n := range lengths {
		for k, model := range models {
			if err := model(ctx, g, trial{n, (i + k) % g.Size(), i%2 == 1}); err != nil {
				return err
			}
		}
	}
	return nil
}

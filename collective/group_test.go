package collective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// The rows, the columns and two copies of a grid are all in use at once.
func TestSubGroups(t *testing.T) {
	newWorld(t, local, 6).run(t, func(ctx context.Context, g *Group) error {
		row, err1 := g.Split(ctx, g.rank/3, -g.rank)
		column, err2 := g.Sub(g.rank%3, g.rank%3+3)
		twin, err3 := g.Sub(g.rank%3, g.rank%3+3)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		members, first := make([]int, 3), g.rank/3*3
		if err := compare(g, Allgather(ctx, row, members, []int{g.rank}), members, []int{first + 2, first + 1, first}); err != nil {
			return err
		} else if row.Peer(0) != g.Peer(first+2) || column.Rank() != g.rank/3 {
			return fmt.Errorf("rank %d has the wrong place", g.rank)
		}
		groups, errs := []*Group{g, row, column, twin}, make(chan error)
		for i, g := range groups {
			go func() { errs <- everything(ctx, g, short+i, medium+i) }()
		}
		return errors.Join(<-errs, <-errs, <-errs, <-errs)
	})
}

func TestBadGroups(t *testing.T) {
	g := newWorld(t, local, 3)[1]
	for _, ranks := range [][]int{nil, {0, 2}, {1, 1}, {1, 3}, {-1, 1}} {
		_, err := g.Sub(ranks...)
		expect.Error(t, err, weft.ErrInvalid)
	}
	for rank, peers := range map[int][]weft.Peer{-1: {1}, 0: nil, 1: {1, 1}, 2: {weft.AnyPeer, 1, 2}, 3: {1, 2, 3}} {
		_, err := New(g.ep, peers, rank)
		expect.Error(t, err, weft.ErrInvalid)
	}
	untagged := expect.Value(weft.OpenEndpoint(weft.Info{Src: expect.Value(weft.ParseAddress(local))(t), Caps: weft.CapMsg}, nil))(t)
	for _, ep := range []*weft.Endpoint{nil, untagged} {
		_, err := New(ep, g.peers, 0)
		expect.Error(t, err, weft.ErrInvalid)
	}
	expect.OK(t, untagged.Close())
}

func TestOneCallAtATime(t *testing.T) {
	w, ctx, first := newWorld(t, local, 2), expect.Context(t), make(chan error)
	go func() { first <- Barrier(ctx, w[0]) }()
	expect.Eventually(t, "the barrier has begun", w[0].busy.Load)
	expect.Error(t, Barrier(ctx, w[0]), weft.ErrBusy)
	expect.OK(t, cmp.Or(Barrier(ctx, w[1]), <-first))
}

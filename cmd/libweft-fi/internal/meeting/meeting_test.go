package meeting

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/collective"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A world is ranks in one process.
type world []Place

func newWorld(t *testing.T, n int) world {
	w := make(world, n)
	for r := range w {
		w.open(t, r, expect.Value(weft.ParseAddress("auto://127.0.0.1:0"))(t))
	}
	for r := range w {
		w.introduce(t, r)
	}
	return w
}

func (w world) open(t *testing.T, rank int, at weft.Address) {
	ep := expect.Value(weft.OpenEndpoint(weft.Info{Src: at}, nil))(t)
	t.Cleanup(func() { _ = ep.Close() }) // the test may have closed it
	w[rank] = Place{Endpoint: ep, Name: 0x0123456789abcdef, Rank: rank}
}

func (w world) introduce(t *testing.T, rank int) {
	for _, other := range w {
		peer := expect.Value(w[rank].Endpoint.AddressVector().Insert(other.Endpoint.Addr()))(t)
		w[rank].Peers = append(w[rank].Peers, peer)
	}
}

// each runs f on every rank at once, and wants the given outcome of all.
func (w world) each(t *testing.T, want error, f func(context.Context, Place) error) {
	t.Helper()
	ctx, errs := expect.Context(t), make([]error, len(w))
	var running sync.WaitGroup
	for r, p := range w {
		running.Go(func() { errs[r] = f(ctx, p) })
	}
	if running.Wait(); slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, want) }) {
		t.Fatalf("got %q, want %v", errs, want)
	}
}

func count(ctx context.Context, g *collective.Group) error {
	n := []int{1}
	err := collective.Allreduce(ctx, g, n, n, collective.Sum)
	if err == nil && n[0] != g.Size() {
		return fmt.Errorf("counted %d of %d", n[0], g.Size())
	}
	return err
}

func meetAndCount(ctx context.Context, p Place) error {
	g, err := Meet(ctx, p)
	if err != nil {
		return err
	}
	return count(ctx, g)
}

func TestNoMessageIsLeft(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 7} {
		w := newWorld(t, ranks)
		w.each(t, nil, meetAndCount)
		w.each(t, nil, meetAndCount)
		for _, p := range w {
			if n := p.Endpoint.Stats().Unexpected; n != 0 {
				t.Errorf("rank %d of %d has %d messages left", p.Rank, ranks, n)
			}
		}
	}
}

func TestAllFailWhileARankIsDownAndMeetOnceItIsBack(t *testing.T) {
	if !testenv.InNetNS(t) { // so that nobody takes its port
		return
	}
	w := newWorld(t, 7)
	for rank := range w {
		expect.OK(t, w[rank].Endpoint.Close())
		for range 3 {
			slices.Delete(slices.Clone(w), rank, rank+1).each(t, nil, func(ctx context.Context, p Place) error {
				if _, err := Meet(ctx, p); err == nil {
					return errors.New("met without a rank")
				}
				return ctx.Err()
			})
		}
		w.open(t, rank, w[rank].Endpoint.Addr())
		w.introduce(t, rank)
		w.each(t, nil, meetAndCount)
	}
}

// Rank 2 is the only neighbor of rank 3, and has failed before the others come.
func TestLateRanksLearnOfOneThatIsDown(t *testing.T) {
	if !testenv.InNetNS(t) {
		return
	}
	w := newWorld(t, 4)
	expect.OK(t, w[3].Endpoint.Close())
	w[2:3].each(t, weft.ErrConnRefused, meetAndCount)
	w[:2].each(t, weft.ErrConnRefused, meetAndCount)
}

// Each rank gives up at random moments, and tries again after that or another's has failed it.
func TestGivingUpLeavesNoRankWaiting(t *testing.T) {
	w := newWorld(t, 5)
	for range 100 {
		w.each(t, nil, func(ctx context.Context, p Place) error {
			for impatient := rand.N(4); ctx.Err() == nil; impatient-- {
				attempt, cancel := context.WithCancel(ctx)
				if impatient > 0 {
					time.AfterFunc(rand.N(500*time.Microsecond), cancel)
				}
				g, err := Meet(attempt, p)
				if cancel(); err == nil {
					err = count(ctx, g)
				}
				if !errors.Is(err, weft.ErrCanceled) {
					return err
				}
			}
			return ctx.Err()
		})
	}
}

func TestMessagesHaveTheirGoldenValues(t *testing.T) {
	m := newMeeting(Place{Name: 0x0123456789abcdef, Peers: []weft.Peer{1}})
	if got := [...]uint64{m.noteOp(0, new(note), 0).Tag, m.probeOp(1, 0).Tag}; got != [...]uint64{0x8123456789abcdee, 0x8123456789abcdef} {
		t.Errorf("the tags are %#x", got)
	}
	if got := (note{noteFrom: 1, noteTo: 2, noteID: 3, noteLost: 4, noteClass: 5}); got != (note{1, 2, 3, 4, 5}) {
		t.Errorf("a note's fields are in the order %d", got)
	}
}

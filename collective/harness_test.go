package collective

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestMain(m *testing.M) {
	if address := os.Getenv(rankVar); address != "" {
		if err := runRank(address); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// places returns an address on this host for each provider that a group can use.
func places() []string {
	var list []string
	for _, name := range weft.Providers() {
		address := name + "://127.0.0.1:0"
		if name == "shm" {
			address = "shm://"
		}
		if addr, err := weft.ParseAddress(address); err == nil {
			if _, err := weft.GetInfo(weft.Info{Src: addr, Endpoint: weft.EndpointAttr{Type: weft.RDM}}); err == nil {
				list = append(list, address)
			}
		}
	}
	return list
}

const local = "auto://127.0.0.1:0"

// A world is every rank of a group, in one process.
type world []*Group

func newWorld(t testing.TB, address string, n int) world {
	return newWorldOf(t, weft.Info{Src: expect.Value(weft.ParseAddress(address))(t)}, n)
}

func newWorldOf(t testing.TB, info weft.Info, n int) world {
	var addresses []string
	eps := make([]*weft.Endpoint, n)
	for r := range eps {
		eps[r] = expect.Value(weft.OpenEndpoint(info, nil))(t)
		t.Cleanup(func() { _ = eps[r].Close() }) // some tests have closed it
		addresses = append(addresses, eps[r].Addr().String())
	}
	w := make(world, n)
	for r, ep := range eps {
		w[r] = expect.Value(groupOf(ep, addresses, r))(t)
	}
	return w
}

func groupOf(ep *weft.Endpoint, addresses []string, rank int) (g *Group, err error) {
	peers := make([]weft.Peer, len(addresses))
	for r, address := range addresses {
		if peers[r], err = ep.Peer(address); err != nil {
			return nil, err
		}
	}
	return New(ep, peers, rank)
}

// try runs f on every rank at once. A rank that hangs fails the test.
func (w world) try(t testing.TB, f func(context.Context, *Group) error) []error {
	t.Helper()
	ctx, errs := expect.Context(t), make([]error, len(w))
	var running sync.WaitGroup
	for r, g := range w {
		running.Go(func() { errs[r] = f(ctx, g) })
	}
	if running.Wait(); ctx.Err() != nil {
		t.Fatalf("hung: %v", errors.Join(errs...))
	}
	return errs
}

func (w world) run(t testing.TB, f func(context.Context, *Group) error) {
	t.Helper()
	expect.OK(t, errors.Join(w.try(t, f)...))
}

// errWrong marks a call that succeeded with the wrong result.
var errWrong = errors.New("wrong result")

func compare[T weft.Number](g *Group, err error, got, want []T) error {
	if err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("%w of %v on rank %d of %d", errWrong, g.call, g.rank, g.Size())
	}
	return err
}

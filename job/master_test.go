package job

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// A site is the variables that the ranks of a job have in common.
type site string

func siteAt(port string) site { return site("MASTER_ADDR=127.0.0.1;MASTER_PORT=" + port + ";") }

func newSite(t *testing.T) site { return siteAt(testenv.Port(t)) }

func listen(t *testing.T) (net.Listener, site) {
	port := testenv.Port(t)
	l := expect.Value(net.Listen("tcp", "127.0.0.1:"+port))(t)
	t.Cleanup(func() { _ = l.Close() }) // it may be closed
	return l, siteAt(port)
}

// start joins and greets in a goroutine, and returns the way to its outcome.
func (s site) start(ctx context.Context, rank, size int, info weft.Info, cfg *weft.Config) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		j, err := join(ctx, vars(fmt.Sprintf("%s;RANK=%d;WORLD_SIZE=%d", s, rank, size)), info, cfg)
		if err == nil {
			if j.Rank != rank || j.Size != size || !strings.HasPrefix(j.Endpoint.Addr().String(), info.Provider) {
				err = fmt.Errorf("rank %d of %d is %d of %d, at %v", rank, size, j.Rank, j.Size, j.Endpoint.Addr())
			}
			err = errors.Join(err, greet(ctx, j), j.Close())
		}
		outcome <- err
	}()
	return outcome
}

func (s site) rank(ctx context.Context, rank, size int) <-chan error {
	return s.start(ctx, rank, size, weft.Info{}, nil)
}

func succeed(t *testing.T, outcomes ...<-chan error) {
	t.Helper()
	for _, outcome := range outcomes {
		expect.OK(t, <-outcome)
	}
}

func failWith(t *testing.T, class error, text string, outcomes ...<-chan error) {
	t.Helper()
	for _, outcome := range outcomes {
		if err := <-outcome; !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %v and %q", err, class, text)
		}
	}
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// withEnoughTime lengthens a timeout until try succeeds. On a busy machine, ranks
// that are merely slow miss a short one, and are rightly named too.
func withEnoughTime(t *testing.T, try func(time.Duration) error) {
	t.Helper()
	var err error
	for _, patience := range []time.Duration{300 * time.Millisecond, 2 * time.Second, 10 * time.Second} {
		if err = try(patience); err == nil {
			return
		}
		t.Logf("with %v: %v", patience, err)
	}
	t.Error(err)
}

func TestJobOfOne(t *testing.T) {
	src := expect.Value(weft.ParseAddress("127.0.0.1:0"))(t)
	j := expect.Value(join(t.Context(), vars(""), weft.Info{Src: src}, nil))(t)
	if j.Rank != 0 || j.Size != 1 {
		t.Errorf("rank %d of %d", j.Rank, j.Size)
	}
	expect.OK(t, errors.Join(greet(expect.Context(t), j), j.Close(), j.Close()))
	_, err := join(t.Context(), vars(""), weft.Info{Endpoint: weft.EndpointAttr{Type: weft.MSG}}, nil)
	expect.Error(t, err, weft.ErrInvalid)
}

func TestRankZeroComesLast(t *testing.T) {
	s, ctx := newSite(t), expect.Context(t)
	for _, provider := range weft.Providers() {
		info := weft.Info{Provider: provider, Endpoint: weft.EndpointAttr{Type: weft.RDM}}
		if _, err := weft.GetInfo(info); err != nil || provider == "verbs" {
			continue // it has no place on loopback
		}
		var ranks []<-chan error
		for rank := 4; rank >= 0; rank-- {
			ranks = append(ranks, s.start(ctx, rank, 5, info, nil))
			time.Sleep(2 * time.Millisecond)
		}
		succeed(t, ranks...)
	}
}

func TestLoopbackMasterKeepsJobOnLoopback(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "localhost"} {
		l := expect.Value(vars(byHand + "MASTER_ADDR=" + host).launch())(t)
		info := expect.Value(l.meet(t.Context(), nil))(t).narrow(weft.Info{})
		if at, _ := info.Src.AddrPort(); !at.Addr().IsLoopback() {
			t.Errorf("%s: would listen at %q", host, info.Src)
		}
	}
}

func TestEndpointIsOnTheMastersNetwork(t *testing.T) {
	if !testenv.InNetNS(t) {
		return
	}
	testenv.IP(t, "link add v0 type veth peer name v1", "link set v0 up", "link set v1 up",
		"address add 192.0.2.1/24 dev v0", "address add 198.51.100.1/24 dev v1")
	testenv.AwaitCarrier(t, "v0")
	testenv.AwaitCarrier(t, "v1")
	chosen := func(master string) string {
		l := expect.Value(vars(byHand + "MASTER_ADDR=" + master).launch())(t)
		return expect.Value(l.meet(t.Context(), nil))(t).narrow(weft.Info{}).Src.String()
	}
	for master, want := range map[string]string{"192.0.2.9": "auto://192.0.2.1:0", "198.51.100.9": "auto://198.51.100.1:0"} {
		if got := chosen(master); got != want {
			t.Errorf("with the master at %s: got %q, want %q", master, got, want)
		}
	}
	s, ctx := site("MASTER_ADDR=198.51.100.1;MASTER_PORT=29500"), expect.Context(t)
	succeed(t, s.rank(ctx, 0, 2), s.rank(ctx, 1, 2))
	failWith(t, weft.ErrTimedOut, "rank 0 never arrived", (s+";MASTER_ADDR=absent.invalid").rank(within(t, 50*time.Millisecond), 1, 2))
	t.Setenv("FI_TCP_IFACE", "v0")
	if got := chosen("198.51.100.9"); got != "" {
		t.Errorf("%s was preferred to FI_TCP_IFACE", got)
	}
}

func TestMissingRanksAreNamed(t *testing.T) {
	for _, impatient := range []int{0, 1} {
		withEnoughTime(t, func(patience time.Duration) (failure error) {
			s := newSite(t)
			ctx := []context.Context{within(t, 4*patience), within(t, 4*patience)}
			ctx[impatient] = within(t, patience)
			for rank, outcome := range []<-chan error{s.rank(ctx[0], 0, 4), s.rank(ctx[1], 1, 4)} {
				err := <-outcome
				missing, ok := errors.AsType[*MissingError](err)
				if !ok || !slices.Equal(missing.Ranks, []int{2, 3}) || !errors.Is(err, weft.ErrTimedOut) {
					failure = fmt.Errorf("rank %d got: %w", rank, err)
				}
			}
			return failure
		})
	}
	failWith(t, context.DeadlineExceeded, "rank 0 never arrived", newSite(t).rank(within(t, 50*time.Millisecond), 1, 2))
	if text := (&MissingError{[]int{1, 4, 5, 6, 9}, context.Canceled}).Error(); text != "ranks 1, 4-6, 9 never arrived: context canceled" {
		t.Error(text)
	}
}

func TestRanksDisagree(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), expect.Context(t)
	failWith(t, weft.ErrInvalid, "WORLD_SIZE is 2 on rank 0 but 3 on rank 2", s.rank(ctx, 0, 2), s.rank(ctx, 2, 3))
	s = newSite(t) // a process that another test is starting may still have the first one's socket
	failWith(t, weft.ErrInvalid, "two processes have rank 1", s.rank(ctx, 0, 3), s.rank(ctx, 1, 3), s.rank(ctx, 1, 3))
}

func TestMasterPortIsTaken(t *testing.T) {
	t.Parallel()
	_, s := listen(t)
	failWith(t, weft.ErrAddrInUse, "MASTER_PORT is taken", s.rank(expect.Context(t), 0, 2))
}

func TestKeyGuardsTheRollCall(t *testing.T) {
	s, ctx := newSite(t), expect.Context(t)
	keyed := func(rank int, key string) <-chan error {
		return s.start(ctx, rank, 2, weft.Info{}, &weft.Config{AuthKey: []byte(strings.Repeat(key, 32))})
	}
	first := keyed(0, "a")
	failWith(t, weft.ErrAccess, "meet rank 0", keyed(1, "b"))
	succeed(t, first, keyed(1, "a"))
}

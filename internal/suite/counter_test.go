package suite

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
)

// counter returns a counter of n's domain. If n uses it, n is closed first.
func (n *node) counter(t testing.TB) *weft.Counter {
	t.Helper()
	c := closing(t, must(n.domain.NewCounter())(t))
	t.Cleanup(func() { _ = n.Close() }) // its peer may be gone
	return c
}

// counting returns a setup that binds a counter to each of the events, and puts it in the map.
func counting(t testing.TB, counters map[weft.Flags]*weft.Counter, events ...weft.Flags) setup {
	return setup{prepare: func(n *node) {
		for _, event := range events {
			counters[event] = n.counter(t)
			check(t, n.BindCounter(counters[event], event))
		}
	}}
}

func wantCounts(t testing.TB, what string, c *weft.Counter, successes, failures uint64) {
	t.Helper()
	wantEqual(t, what+" failures", c.Errors(), failures)
	check(t, c.Wait(bounded(t), successes))
	wantEqual(t, what+" successes", c.Value(), successes)
}

func TestCountersCountEachEvent(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		counters := map[weft.Flags]*weft.Counter{}
		a, b := k.pair(t, counting(t, counters, weft.Send, weft.Read, weft.Write), counting(t, counters, weft.Recv, weft.RemoteRead, weft.RemoteWrite))
		changes, ctx, one := b.counter(t), bounded(t), []byte{1}
		counted := b.register(t, make([]byte, large), readWrite, nil)
		check(t, counted.BindCounter(changes))
		region := counted.Remote()
		for _, size := range []int{small, large} {
			buf := make([]byte, size)
			a.send(t, weft.Op{Buf: buf, Flags: weft.Tagged | weft.Silent})
			b.expect(t, 0, make([]byte, size))
			check(t, a.WriteOp(ctx, &weft.Op{Peer: a.peer, Buf: buf}, region.Slice(0, size/2), region.Slice(size/2, size/2)))
			check(t, a.Read(ctx, a.peer, region, 0, make([]byte, size)))
		}
		b.wantNoMessage(t, 0)
		check(t, a.Atomic(ctx, a.peer, region, 0, weft.NewUpdate(weft.AtomicSum, one, nil, nil)))
		check(t, a.Atomic(ctx, a.peer, region, 0, weft.NewUpdate(weft.AtomicSum, one, nil, one)))
		check(t, a.Atomic(ctx, a.peer, region, 0, weft.NewUpdate(weft.AtomicRead, nil, nil, one)))
		for event, want := range map[weft.Flags]uint64{weft.Send: 2, weft.Recv: 2, weft.Write: 3, weft.RemoteWrite: 3, weft.Read: 4, weft.RemoteRead: 4} {
			wantCounts(t, event.String(), counters[event], want, 0)
		}
		wantCounts(t, "region", changes, 4, 0)

		wantError(t, a.Write(ctx, a.peer, region, large, one), weft.ErrRange)
		wantError(t, a.Read(ctx, a.peer, region, large, one), weft.ErrRange)
		check(t, a.Send(ctx, a.peer, 0, one))
		wantError(t, errorOf(b.Recv(ctx, b.peer, 0, nil)), weft.ErrTruncated)
		wantError(t, counters[weft.Write].Wait(ctx, 4), weft.ErrIO)
		wantCounts(t, "write", counters[weft.Write], 3, 1)
		wantCounts(t, "read", counters[weft.Read], 4, 1)
		wantCounts(t, "receive", counters[weft.Recv], 2, 1)
		wantCounts(t, "remote write", counters[weft.RemoteWrite], 3, 0)
		wantCounts(t, "region", changes, 4, 0)
	})
}

func TestCounterWakesEachWaiterAtItsThreshold(t *testing.T) {
	const waiters = 50
	eachKind(t, func(t *testing.T, k kind) {
		counters := map[weft.Flags]*weft.Counter{}
		a, b := k.pair(t, setup{}, counting(t, counters, weft.RemoteWrite))
		mem, ctx := make([]byte, waiters), bounded(t)
		region := b.expose(t, mem)
		inParallel(t, waiters, func(i int) error { // each makes the write that wakes the next
			if err := counters[weft.RemoteWrite].Wait(ctx, uint64(i)); err != nil {
				return err
			}
			if i > 0 && mem[i-1] != 1 {
				return fmt.Errorf("waiter %d woke before its write", i)
			}
			return a.Write(ctx, a.peer, region, i, []byte{1})
		})
	})
}

func TestWhatEndsCounterWait(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		n := k.open(t, setup{})
		for name, test := range map[string]struct {
			act  func(*weft.Counter)
			want error
		}{
			"Add":       {func(c *weft.Counter) { c.Add(5) }, nil},
			"Set":       {func(c *weft.Counter) { c.Set(9) }, nil},
			"AddErrors": {func(c *weft.Counter) { c.AddErrors(1) }, weft.ErrIO},
			"SetErrors": {func(c *weft.Counter) { c.SetErrors(3) }, weft.ErrIO},
			"Close":     {func(c *weft.Counter) { _ = c.Close() }, weft.ErrBadState},
		} {
			c := n.counter(t)
			wantError(t, c.Wait(cancelOnWait(t), 5), context.Canceled)
			if err := c.Wait(onWait(t, func() { test.act(c) }), 5); !errors.Is(err, test.want) {
				t.Errorf("%s: got error %v, want %v", name, err, test.want)
			}
		}
	})
}

func TestCounterBindingRules(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		n := k.bind(t, setup{})
		c := n.counter(t)
		check(t, n.BindCounter(c, weft.Send|weft.Recv))
		for _, events := range []weft.Flags{0, weft.Tagged, weft.Send | weft.Write} {
			wantError(t, n.BindCounter(c, events), weft.ErrInvalid)
		}
		wantError(t, n.BindCounter(nil, weft.Read), weft.ErrInvalid)
		wantError(t, n.BindCounter(k.bind(t, setup{}).counter(t), weft.Read), weft.ErrInvalid)
		check(t, n.Enable())
		wantError(t, n.BindCounter(c, weft.Read), weft.ErrBadState)
		wantError(t, c.Close(), weft.ErrBusy)
		n.recv(t, weft.Op{})
		check(t, n.Close())
		wantCounts(t, "after Close", c, 0, 1)
		check(t, c.Close())
	})
}

package rpc_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/providers"
	"github.com/weft-fabric/weft/rpc"
)

func TestShutdownAnswersOrRefusesEveryCall(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		r, ctx := newRig(t, address, nil), expect.Context(t)
		var (
			wg       sync.WaitGroup
			answered atomic.Int64
		)
		for range 3 {
			c, _ := r.client(t)
			for i := range 10 {
				wg.Go(func() {
					for body := pattern(i * i * 1000); ; {
						_, err := c.Call(ctx, "echo", body)
						if err == nil {
							answered.Add(1)
						} else if e, _ := errors.AsType[*rpc.Error](err); e.MayHaveRun {
							t.Error(err)
							return
						} else if !errors.Is(err, rpc.ErrRefused) {
							return
						}
					}
				})
			}
		}
		c, _ := r.client(t)
		held := start(ctx, c, "held", nil)
		r.awaitAtWork(t, 1)
		expect.Eventually(t, "calls are under way", func() bool { return answered.Load() > 200 })
		shutdown := background(func() error { return r.Shutdown(ctx) })
		expect.Eventually(t, "calls are refused", func() bool {
			_, err := c.Call(ctx, "absent", nil)
			return errors.Is(err, rpc.ErrRefused)
		})
		close(r.letGo)
		expect.OK(t, errors.Join(held(), shutdown(), r.served()))
		if wg.Wait(); answered.Load() != r.runs.Load() {
			t.Errorf("%d calls ran, and %d were answered", r.runs.Load(), answered.Load())
		}
	})
}

func TestShutdownThatRunsOutEndsTheHandlers(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		r := newRig(t, address, nil)
		c, _ := r.client(t)
		held := start(expect.Context(t), c, "held", nil)
		r.awaitAtWork(t, 1)
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		expect.Error(t, r.Shutdown(ended), context.Canceled)
		expect.Error(t, <-r.causes, context.Canceled)
		expect.OK(t, r.ep.Close())
		wantFailure(t, held(), weft.ErrShutdown, true)
		if r.served() == nil {
			t.Error("Serve reports no error")
		}
	})
}

func TestDrainOfTheEndpointLetsCallsFinish(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		r, ctx := newRig(t, address, nil), expect.Context(t)
		c, _ := r.client(t)
		held := start(ctx, c, "held", pattern(100_000))
		r.awaitAtWork(t, 1)
		expect.OK(t, r.ep.Drain(ctx))
		wantFailure(t, errorOf(c.Call(ctx, "echo", nil)), weft.ErrShutdown, false)
		close(r.letGo)
		expect.OK(t, errors.Join(held(), r.served()))
	})
}

func TestRefusalsOfCallsThatGaveUpAreDropped(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		r, ctx := newRig(t, address, nil), expect.Context(t)
		c, ep := r.client(t)
		held := start(ctx, c, "held", nil)
		r.awaitAtWork(t, 1)
		shutdown := background(func() error { return r.Shutdown(ctx) })
		var wg sync.WaitGroup
		for i := range 32 {
			wg.Go(func() {
				for round := range 200 {
					brief, cancel := context.WithTimeout(ctx, time.Duration(5+(i+round)%40*5)*time.Microsecond)
					_, _ = c.Call(brief, "echo", nil)
					cancel()
				}
			})
		}
		wg.Wait()
		awaitClean(t, map[*weft.Endpoint]int{ep: 1})
		close(r.letGo)
		expect.OK(t, errors.Join(held(), shutdown()))
		<-ep.PeerContext(expect.Value(ep.Peer(r.ep.Addr().String()))(t)).Done()
	})
}

package suite

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

func TestMessagesSurviveTheSendersClose(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const count = 300
		for name, flags := range map[string]weft.Flags{"sent": 0, "injected": weft.Inject | weft.Silent} {
			t.Run(name, func(t *testing.T) {
				a, b := k.pair(t, setup{}, setup{})
				size := func(i int) int { return i * 37 % a.Info().Tx.InjectSize }
				b.send(t, weft.Op{Buf: make([]byte, small)}) // never read
				for i := range count {
					a.send(t, weft.Op{Buf: payload(uint64(i), size(i)), Flags: weft.Tagged | flags})
				}
				if flags == 0 {
					a.succeed(t, count)
				}
				check(t, a.Close())
				for i := range count {
					b.expect(t, 0, payload(uint64(i), size(i)))
				}
			})
		}
	})
}

func TestCloseCancelsWhatIsOutstanding(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		a.send(t, weft.Op{Buf: make([]byte, large), Context: 0})
		a.recv(t, weft.Op{Context: 1})
		a.recv(t, weft.Op{Context: 2, Peer: a.peer, Flags: weft.Tagged})
		flush(t, a, b)

		var blocked sync.WaitGroup
		var calls []func() error
		for _, call := range []func(context.Context) error{
			func(ctx context.Context) error { return a.Send(ctx, a.peer, 1, make([]byte, large)) },
			func(ctx context.Context) error { return errorOf(a.Recv(ctx, weft.AnyPeer, 1, nil)) },
			func(ctx context.Context) error { return errorOf(a.Probe(ctx, weft.AnyPeer, 1, 0)) },
		} {
			blocked.Add(1)
			calls = append(calls, inBackground(func() error { return call(onWait(t, blocked.Done)) }))
		}
		blocked.Wait()
		check(t, errors.Join(a.Close(), a.cq.Close()))
		for _, wait := range calls {
			wantError(t, wait(), weft.ErrCanceled)
		}

		got := make([]weft.Completion, 4)
		wantEqual(t, "completions", a.cq.Poll(got), 3)
		for _, c := range got[:3] {
			wantFailure(t, c.Err, weft.ErrCanceled, c.Context == 0)
		}
	})
}

func TestCloseTellsOfPossibleLoss(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{config: weft.Config{Linger: time.Millisecond}}, setup{})
		k.freeze(t, b)
		a.send(t, weft.Op{Context: 1, Flags: weft.Inject | weft.Silent})
		wantError(t, a.Close(), weft.ErrIO)
		wantFailure(t, a.next(t, 1).Err, weft.ErrTimedOut, false)
		check(t, a.cq.Close())
	})
}

func TestShutdownLetsTransfersFinish(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		data := payload(1, 4*large)
		b.send(t, weft.Op{Buf: []byte("arrived"), Flags: weft.Tagged})
		flush(t, b, a)
		a.send(t, weft.Op{Buf: data, Flags: weft.Tagged})
		wantError(t, a.Shutdown(cancelOnWait(t)), context.Canceled)
		wantError(t, a.PostSend(&weft.Op{Peer: a.peer}), weft.ErrBadState)

		ctx := bounded(t)
		done := inBackground(func() error { return a.Shutdown(ctx) })
		b.expect(t, 0, data)
		check(t, done())
		a.succeed(t, 1)
		a.expect(t, 0, []byte("arrived"))
		check(t, errors.Join(a.Shutdown(ctx), a.Close()))
	})
}

func TestShutdownRefusesNewPeers(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		check(t, b.Shutdown(bounded(t)))
		wantFailure(t, a.Send(bounded(t), a.peer, 0, nil), weft.ErrConnRefused, false)
		wantError(t, errorOf(b.Recv(bounded(t), b.peer, 0, nil)), weft.ErrBadState)
	})
}

func TestBothSidesCloseAtOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for range 10 {
			a, b := k.connected(t)
			flush(t, b, a)
			inParallel(t, 2, func(i int) error { return []*node{a, b}[i].Close() })
		}
	})
}

func TestOpenedEndpointClosesWhatCameWithIt(t *testing.T) {
	eachFabric(t, func(t *testing.T, f fabric) {
		ep := must(weft.Open(f.address))(t)
		wantError(t, ep.CompletionQueue().Close(), weft.ErrBusy)
		check(t, ep.Close())
		wantBadState(t, map[string]error{
			"queue":  ep.CompletionQueue().Close(),
			"vector": ep.AddressVector().Close(),
			"Peer":   errorOf(ep.Peer(ep.Addr().String())),
		})
		check(t, must(weft.Open(ep.Addr().String()))(t).Close())
	})
}

func TestCloseRightAfterSendingToOneself(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		for range 20 {
			n := k.open(t, setup{})
			check(t, n.Send(bounded(t), n.meet(t, n), 0, nil))
			check(t, n.Close())
		}
	})
}

package suite

import (
	"cmp"
	"context"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// wantNoAllocation fails if transfer allocates, in any goroutine, once warm.
func wantNoAllocation(t *testing.T, transfer func() error) {
	t.Helper()
	run := func() {
		if err := transfer(); err != nil {
			t.Fatal(err)
		}
	}
	for range 20 {
		run()
	}
	if testenv.Race {
		return
	}
	if allocs := testing.AllocsPerRun(50, run); allocs > 0 {
		t.Errorf("%v allocations for each transfer, want none", allocs)
	}
}

func TestBlockingCallsDoNotAllocate(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		ctx, cancel := context.WithCancel(bounded(t))
		stopped := inBackground(func() (err error) {
			for buf := make([]byte, size); err == nil; {
				if _, err = b.Recv(ctx, weft.AnyPeer, 0, buf); err == nil {
					err = b.Send(ctx, b.peer, 0, buf)
				}
			}
			return err
		})
		data, buf := payload(1, size), make([]byte, size)
		wantNoAllocation(t, func() error {
			if err := a.Send(ctx, a.peer, 0, data); err != nil {
				return err
			}
			return errorOf(a.Recv(ctx, a.peer, 0, buf))
		})
		cancel()
		wantError(t, stopped(), context.Canceled)
		wantBytes(t, buf, data)
	})
}

func TestPostedOperationsDoNotAllocate(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		ctx, got := bounded(t), make([]weft.Completion, 1)
		data, buf := payload(1, size), make([]byte, size)
		reap := func(n *node) error { return cmp.Or(errorOf(n.cq.Wait(ctx, got)), got[0].Err) }
		wantNoAllocation(t, func() error {
			return cmp.Or(b.PostRecv(&weft.Op{Buf: buf}), a.PostSend(&weft.Op{Peer: a.peer, Buf: data}), reap(b), reap(a))
		})
		wantBytes(t, buf, data)

		clear(buf)
		wantNoAllocation(t, func() error { // with the message there before its receive
			return cmp.Or(a.PostSend(&weft.Op{Peer: a.peer, Buf: data}),
				a.Send(ctx, a.peer, markerTag, nil), errorOf(b.Recv(ctx, b.peer, markerTag, nil)),
				b.PostRecv(&weft.Op{Buf: buf}), reap(b), reap(a))
		})
		wantBytes(t, buf, data)
	})
}

package suite

import (
	"context"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
)

// keepReading keeps n's transmit queue full of reads from its peer, from when it
// returns until the test ends.
func (n *node) keepReading(t *testing.T, peer *node, size int) {
	t.Helper()
	region := closing(t, must(peer.domain.Register(make([]byte, size), weft.RemoteRead, nil))(t)).Remote()
	op, done := weft.Op{Peer: n.peer, Buf: make([]byte, size)}, make([]weft.Completion, 16)
	check(t, n.ReadOp(bounded(t), &op, region))
	fill := func() {
		for room, _ := n.Room(); room > 0; room-- {
			_ = n.PostRead(&op, region) // it fails once the peer has gone
		}
	}
	fill()
	ctx, cancel := context.WithCancel(context.Background())
	var reader sync.WaitGroup
	reader.Go(func() {
		for ; ctx.Err() == nil; fill() {
			_, _ = n.cq.Wait(ctx, done)
		}
	})
	t.Cleanup(func() {
		cancel()
		reader.Wait()
	})
}

func TestAnswersDoNotStarveSends(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		b.keepReading(t, a, 64<<10)
		for range 10 {
			check(t, a.Send(bounded(t), a.peer, 1, make([]byte, 9000)))
		}
	})
}

func TestShutdownEndsThoughAPeerKeepsReading(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		b.keepReading(t, a, 300<<10)
		check(t, a.Shutdown(bounded(t)))
	})
}

func TestUnreapedRemoteDataIsRefusedAtItsLimit(t *testing.T) {
	const limit, batch = 1 << 17, 1 << 10
	a, b := kind{fabrics[0], weft.RDM}.pair(t, setup{}, setup{})
	region := closing(t, must(b.domain.Register(nil, weft.RemoteWrite, nil))(t)).Remote()
	op := &weft.Op{Peer: a.peer, Flags: weft.RemoteData}
	for range limit / batch {
		for range batch {
			check(t, a.PostWrite(op, region))
		}
		check(t, a.reap(t, batch)[batch-1].Err)
	}
	wantError(t, a.WriteOp(bounded(t), op, region), weft.ErrBusy)
	b.reap(t, 1)
	check(t, a.WriteOp(bounded(t), op, region))
}

func TestBurstOfReceivesLeavesNoMemoryBehind(t *testing.T) {
	const count = 300_000
	for name, op := range map[string]weft.Op{"one buffer": {}, "several": {Bufs: [][]byte{nil, nil}}} {
		n := onThisHost.open(t, roomy)
		before := faultLiveHeap()
		for op.Context = range uint64(count) {
			check(t, n.PostRecv(&op))
		}
		for i := range uint64(count) {
			check(t, n.Cancel(i*7%count))
		}
		n.reap(t, count)
		if kept := faultLiveHeap() - before; kept > 8<<20 {
			t.Errorf("%s: %d bytes are kept", name, kept)
		}
	}
}

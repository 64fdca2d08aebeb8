package suite

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestTriggeredOperationKeepsItsSharedRoom(t *testing.T) {
	k := kind{fabrics[0], weft.RDM}
	target, first := k.open(t, setup{}), k.open(t, setup{})
	region := closing(t, must(target.domain.Register(nil, weft.RemoteWrite, nil))(t)).Remote()
	d := first.domain
	shared := closing(t, must(d.NewSharedTx(weft.Info{Tx: weft.TxAttr{Size: 1}}))(t))
	due, never := closing(t, must(d.NewCounter())(t)), closing(t, must(d.NewCounter())(t))
	member := func() *node {
		n := &node{cq: closing(t, must(d.NewCompletionQueue())(t))}
		n.Endpoint = closing(t, must(d.NewEndpoint(k.info(t, setup{}), nil))(t))
		check(t, errors.Join(n.BindCompletionQueue(n.cq, weft.Send|weft.Recv), n.BindSharedTx(shared),
			n.BindAddressVector(first.AddressVector()), n.Enable()))
		return n
	}
	a, rival, to := member(), member(), must(first.Peer(target.Addr().String()))(t)

	ctx, cancel := context.WithCancel(bounded(t))
	var grabber sync.WaitGroup
	defer grabber.Wait()
	defer cancel()
	grabber.Go(func() {
		for done := make([]weft.Completion, 1); ctx.Err() == nil; rival.cq.Poll(done) {
			if rival.PostSend(&weft.Op{Trigger: never, Threshold: 1}) == nil {
				_ = rival.Cancel(0)
			}
		}
	})
	for n := uint64(1); n <= 300 && ctx.Err() == nil; {
		if a.PostWrite(&weft.Op{Peer: to, Trigger: due, Threshold: n}, region) == nil {
			due.Add(1)
			check(t, a.reap(t, 1)[0].Err)
			n++
		}
	}
	check(t, ctx.Err())
}

func TestTriggerFailsWithWhatItCountsOn(t *testing.T) {
	k := kind{fabrics[0], weft.RDM}
	a, b := k.bind(t, setup{}), k.open(t, setup{})
	writes := closing(t, must(a.domain.NewCounter())(t))
	check(t, a.BindCounter(writes, weft.Write))
	check(t, a.Enable())
	closing(t, a) // before its counter
	to := must(a.Peer(b.Addr().String()))(t)
	check(t, a.PostSend(&weft.Op{Peer: to, Trigger: writes, Threshold: 1}))
	wantError(t, a.Write(bounded(t), to, weft.RemoteRegion{Key: 1}, 0, nil), weft.ErrNoKey)
	wantError(t, a.reap(t, 1)[0].Err, weft.ErrCanceled)

	// A failure that the caller has been told of counts no more.
	if n := writes.Errors(); n != 1 {
		t.Fatalf("%d errors, want 1", n)
	}
	check(t, a.PostSend(&weft.Op{Peer: to, Trigger: writes, Threshold: 1}))
	writes.Add(1)
	check(t, a.reap(t, 1)[0].Err)
}

package suite

import (
	"runtime"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestShutdownKeepsWhatWasSentBeforeIt(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for range 10 {
			a, b := k.pair(t, setup{}, setup{})
			buf := make([]byte, 8)
			check(t, b.Send(bounded(t), b.peer, 1, buf))
			must(a.Recv(bounded(t), weft.AnyPeer, 1, buf))(t)
			check(t, b.Send(bounded(t), b.peer, 2, buf))
			check(t, a.Shutdown(bounded(t)))
			must(a.RecvOp(bounded(t), &weft.Op{Tag: 2, Flags: weft.Tagged | weft.Peek}))(t)
		}
	})
}

func TestDirectedReceiveFindsTheOnlyMessageOfAClosedSender(t *testing.T) {
	eachFabric(t, func(t *testing.T, f fabric) {
		for range 100 {
			a, b := kind{f, weft.RDM}.pair(t, setup{}, setup{})
			check(t, b.Send(bounded(t), b.peer, 1, nil))
			closed := make(chan error, 1)
			go func() { closed <- b.Close() }()
			runtime.Gosched()
			must(a.Recv(bounded(t), a.peer, 1, nil))(t)
			check(t, <-closed)
			check(t, a.Close())
		}
	})
}

// The reserves of peers that have left are not free for ever more new ones.
func TestPeersThatComeAndGoStayWithinTheBudget(t *testing.T) {
	const budget, size = 256 << 10, 4 << 10
	eachFabric(t, func(t *testing.T, f fabric) {
		k := kind{f, weft.RDM}
		server := k.open(t, setup{info: weft.Info{Rx: weft.RxAttr{TotalBufferedRecv: budget}}})
		region := closing(t, must(server.domain.Register(nil, weft.RemoteRead, nil))(t))
		var client *node
		sent := 0
		for ; ; sent++ {
			if sent*size > budget {
				t.Fatalf("%d bytes wait within a budget of %d", sent*size, budget)
			}
			client = k.open(t, setup{})
			client.peer = must(client.Peer(server.Addr().String()))(t)
			check(t, client.PostSend(&weft.Op{Peer: client.peer, Buf: payload(uint64(sent), size), Flags: weft.DeliveryComplete}))
			// The read passes the message if that is held back, and else follows it.
			check(t, client.Read(bounded(t), client.peer, region.Remote(), 0, nil))
			if client.cq.Poll(make([]weft.Completion, 1)) == 0 {
				break
			}
			check(t, client.Close())
		}
		if sent*size < budget/2 {
			t.Fatalf("a client was held back with only %d bytes waiting", sent*size)
		}
		for i := range sent + 1 {
			got := must(server.RecvOp(bounded(t), &weft.Op{Buf: make([]byte, size)}))(t)
			if string(got.Buf) != string(payload(uint64(i), size)) {
				t.Fatalf("message %d differs", i)
			}
		}
		check(t, client.reap(t, 1)[0].Err)
	})
}

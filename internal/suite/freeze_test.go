package suite

import (
	"log/slog"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
)

// freeze keeps n from making progress, as if its process were stopped, until
// thaw is called or the test ends. Nothing of n may be called meanwhile.
//
// Endpoints that share a queue share a lock, and a logger is called with that
// lock held. So a second endpoint on n's queue, whose logger blocks, stops both.
func (k kind) freeze(t testing.TB, n *node) (thaw func()) {
	t.Helper()
	frozen, thawed := make(chan struct{}), make(chan struct{})
	log := blockingWriter(sync.OnceFunc(func() {
		close(frozen)
		<-thawed
	}))
	config := weft.Config{Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))}
	ep := k.sibling(t, n, n.cq, n.cq, &config)
	ctx, self := bounded(t), ep.meet(t, ep)
	sent := inBackground(func() error { return ep.Send(ctx, self, 0, nil) }) // logs its connection
	thaw = sync.OnceFunc(func() {
		close(thawed)
		check(t, sent())
		ep.expect(t, 0, nil)
	})
	t.Cleanup(thaw)
	select {
	case <-frozen:
	case <-ctx.Done():
		t.Fatal("the endpoint logged nothing")
	}
	return thaw
}

type blockingWriter func()

func (block blockingWriter) Write(b []byte) (int, error) {
	block()
	return len(b), nil
}

// sibling returns another RDM endpoint in n's domain, on the given queues. It
// shares n's address vector, if there is one.
func (f fabric) sibling(t testing.TB, n *node, sends, recvs *weft.CompletionQueue, config *weft.Config) *node {
	t.Helper()
	av := n.AddressVector()
	if av == nil {
		av = closing(t, must(n.domain.NewAddressVector())(t))
	}
	ep := closing(t, must(n.domain.NewEndpoint(weft.Info{Src: parse(t, f.address)}, config))(t))
	check(t, ep.BindAddressVector(av))
	check(t, ep.BindCompletionQueue(sends, weft.Send))
	check(t, ep.BindCompletionQueue(recvs, weft.Recv))
	check(t, ep.Enable())
	return &node{Endpoint: ep, domain: n.domain, cq: recvs, peer: n.peer}
}

// halves splits b, so that no receiver can fetch it without the sender's help.
func halves(b []byte) [][]byte { return [][]byte{b[:len(b)/2], b[len(b)/2:]} }

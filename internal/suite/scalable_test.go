package suite

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

// scalable returns an endpoint that has tx and rx contexts, and the first count
// of them enabled, each on a queue of its own.
func (k kind) scalable(t testing.TB, tx, rx, count int) (*weft.ScalableEndpoint, []*node) {
	t.Helper()
	info := k.info(t, setup{info: weft.Info{Endpoint: weft.EndpointAttr{TxContexts: tx, RxContexts: rx}}})
	d := closing(t, must(weft.OpenDomain(info))(t))
	s, av := closing(t, must(d.NewScalableEndpoint(info, nil))(t)), closing(t, must(d.NewAddressVector())(t))
	var contexts []*node
	for i := range count {
		n := &node{domain: d, cq: closing(t, must(d.NewCompletionQueue())(t))}
		n.Endpoint = closing(t, must(s.Context(i))(t))
		check(t, errors.Join(n.BindAddressVector(av), n.BindCompletionQueue(n.cq, weft.Send|weft.Recv), n.Enable()))
		contexts = append(contexts, n)
	}
	return s, contexts
}

func TestEveryContextReachesEveryOtherAndIsNamedAsSource(t *testing.T) {
	const count = 3
	eachRDM(t, func(t *testing.T, k kind) {
		_, left := k.scalable(t, count, count, count)
		_, right := k.scalable(t, count, count, count)
		toRight, toLeft := left[0].meet(t, right[0]), right[0].meet(t, left[0])
		for i, from := range left {
			for j, to := range right {
				data, peer := []byte{byte(i), byte(j)}, toRight.Context(uint16(j))
				check(t, from.Send(bounded(t), peer, 0, data))
				source := to.expect(t, 0, data).From
				wantEqual(t, "source", source, toLeft.Context(uint16(i)))
				check(t, to.Send(bounded(t), source, 1, data))
				wantBytes(t, must(from.Recv(bounded(t), peer, 1, make([]byte, 2)))(t).Buf, data)
				wantEqual(t, "path", must(from.Path(peer))(t).Provider, k.path)
			}
		}
	})
}

func TestMissingContextIsRefused(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, contexts := k.scalable(t, 1, 4, 3)
		n, plain := k.open(t, setup{}), k.open(t, setup{})
		peer := n.meet(t, contexts[0])
		check(t, contexts[2].Close())
		for _, missing := range []weft.Peer{peer.Context(2), peer.Context(3), peer.Context(4), n.meet(t, plain).Context(1)} {
			wantFailure(t, n.Send(bounded(t), missing, 0, nil), weft.ErrConnRefused, false)
		}
		check(t, n.Send(bounded(t), peer.Context(1), 0, nil))
		from := contexts[1].expect(t, 0, nil).From
		wantError(t, contexts[1].Send(bounded(t), from, 0, nil), weft.ErrNoSys)
		wantError(t, errorOf(s.Context(0)), weft.ErrBusy)
		wantError(t, errorOf(s.Context(4)), weft.ErrInvalid)
		wantError(t, s.Close(), weft.ErrBusy)
	})
}

func TestContextsRunAtOnceWhileOneIsFrozen(t *testing.T) {
	const running, rounds = 3, 100
	eachRDM(t, func(t *testing.T, k kind) {
		_, contexts := k.scalable(t, running+1, running+1, running+1)
		var clients []*node
		for i := range running {
			n := k.open(t, setup{})
			n.peer = n.meet(t, contexts[0]).Context(uint16(i + 1))
			clients = append(clients, n)
		}
		region, ctx := contexts[0].expose(t, make([]byte, running)), bounded(t)
		defer k.freeze(t, contexts[0])()
		inParallel(t, 2*running, func(i int) error {
			if i < running {
				return echo(ctx, contexts[i+1], 1, rounds)
			}
			n := clients[i-running]
			return errors.Join(ask(ctx, n, 1, rounds), n.Write(ctx, n.peer, region, i-running, []byte{1}))
		})
	})
}

//go:build unix

package suite

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

// A door is one of the three kinds of listener.
type door struct {
	kind
	scalable bool
}

// eachDoor runs test on the given kinds, and on a scalable endpoint beside each RDM one.
func eachDoor(t *testing.T, kinds []kind, test func(*testing.T, door)) {
	faultAtOnce(t, kinds, func(t *testing.T, k kind) {
		t.Run("plain", func(t *testing.T) { test(t, door{k, false}) })
		if k.typ == weft.RDM {
			t.Run("scalable", func(t *testing.T) { test(t, door{k, true}) })
		}
	})
}

func (d door) serve(t *testing.T, config weft.Config) faultServer {
	t.Helper()
	if !d.scalable {
		return faultListen(t, d.kind, setup{config: config})
	}
	n := d.unboundContext(t, config)
	check(t, errors.Join(n.BindCompletionQueue(n.cq, weft.Send|weft.Recv), n.Enable()))
	return faultServer{n.Addr(), func() *node { return n }}
}

// unboundContext returns the only context of a scalable endpoint, with a queue that is yet to be bound.
func (k kind) unboundContext(t *testing.T, config weft.Config) *node {
	t.Helper()
	info := k.info(t, setup{info: weft.Info{Endpoint: weft.EndpointAttr{TxContexts: 1, RxContexts: 1}}})
	d := closing(t, must(weft.OpenDomain(info))(t))
	s := closing(t, must(d.NewScalableEndpoint(info, &config))(t))
	n := &node{domain: d, cq: closing(t, must(d.NewCompletionQueue())(t))}
	n.Endpoint = closing(t, must(s.Context(0))(t))
	return n
}

// enter returns a new node that has been let in at addr, which leads to server, and its peer there.
func (k kind) enter(t *testing.T, config weft.Config, addr weft.Address, server faultServer) (a, b *node) {
	t.Helper()
	a = faultDial(t, k, setup{config: config}, addr)
	b = server.accept()
	check(t, a.Send(bounded(t), a.peer, markerTag, nil))
	b.peer = b.expect(t, markerTag, nil).From
	flush(t, b, a)
	return a, b
}

// knock returns the outcome of a new node's first send to addr.
func (k kind) knock(t *testing.T, config weft.Config, addr weft.Address) error {
	t.Helper()
	n := faultDial(t, k, setup{config: config}, addr)
	err := n.Send(bounded(t), n.peer, 0, nil)
	if k.typ == weft.MSG && errors.Is(err, weft.ErrNotConnected) { // the refusal came first
		return awaitEvent(t, n.eq, weft.EventFailed).Err
	}
	return err
}

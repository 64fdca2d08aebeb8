//go:build unix

package suite

import (
	"runtime"
	"testing"

	"github.com/weft-fabric/weft"
)

// reopen closes n in good order, and returns its successor at the same address.
func (k kind) reopen(t *testing.T, n *node) *node {
	t.Helper()
	addr := n.Addr()
	check(t, n.Close())
	return k.open(t, setup{info: weft.Info{Src: addr}})
}

// sendToReopened sends a message to a peer that has just reopened, and reports whether
// that succeeded. A marker follows, which is sure to arrive.
func (n *node) sendToReopened(t *testing.T) (sent bool) {
	t.Helper()
	sent = n.Send(bounded(t), n.peer, 0, payload(1, small)) == nil
	marker := weft.Op{Peer: n.peer, Tag: markerTag, Flags: weft.Tagged | weft.TransmitComplete}
	if n.SendOp(bounded(t), &marker) != nil { // it may be the first to find the old connection closed
		check(t, n.SendOp(bounded(t), &marker))
	}
	return sent
}

// wantArrivedIf is the receiving side of sendToReopened.
func (n *node) wantArrivedIf(t *testing.T, sent bool, round int) {
	t.Helper()
	n.expect(t, markerTag, nil)
	if sent && !faultWaiting(t, n, 0) {
		t.Fatalf("round %d: the send succeeded, and its message is lost", round)
	}
}

func TestSendToAPeerReopenedInThisProcessArrivesOrFails(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		spawn(t, func(parent *childPipe) {
			runtime.GOMAXPROCS(1) // nothing notices the close before the send
			a, b := k.connectedTo(t, k.fixed(t))
			for round := range 20 {
				b = k.reopen(t, b)
				b.wantArrivedIf(t, a.sendToReopened(t), round)
			}
			parent.proceed()
		}).await()
	}, weft.RDM)
}

func TestSendToAPeerReopenedInAnotherProcessArrivesOrFails(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		rounds := faultScale(200, 50)
		c := spawn(t, func(parent *childPipe) {
			runtime.GOMAXPROCS(1)
			n := parent.link(k, setup{})
			for range rounds {
				parent.await()
				childTell(parent, n.sendToReopened(t))
			}
		})
		n := c.link(k, k.fixed(t))
		for round := range rounds {
			n = k.reopen(t, n)
			c.proceed()
			n.wantArrivedIf(t, childHear[bool](c.childPipe), round)
		}
	}, weft.RDM)
}

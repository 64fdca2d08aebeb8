//go:build unix

package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
)

// call has the new node c send to n, and returns the handle that a posted receive gives it.
func (n *node) call(t *testing.T, c *node) weft.Peer {
	t.Helper()
	if c.peer == 0 {
		c.peer = c.meet(t, n)
	}
	check(t, c.Send(bounded(t), c.peer, 1, nil))
	n.recv(t, weft.Op{Tag: 1, Flags: weft.Tagged})
	return n.succeed(t, 1)[0].From
}

func TestStrangerKeepsItsHandleThroughInsertAndRemove(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, c := k.open(t, setup{}).watched(t), k.open(t, setup{})
		other := k.sibling(t, s, s.cq, s.cq, nil)
		addr, handle := c.Addr(), s.call(t, c)
		s.wantEvent(t, weft.EventConnected, handle, addr, nil)
		wantEqual(t, "inserted", s.meet(t, c), handle)
		wantEqual(t, "looked up", must(s.AddressVector().Lookup(handle))(t), addr)
		wantEqual(t, "after the insert", s.call(t, c), handle)
		check(t, other.Send(bounded(t), handle, 2, nil))
		check(t, c.Send(bounded(t), c.expect(t, 2, nil).From, 2, nil))
		wantEqual(t, "on another endpoint", other.expect(t, 2, nil).From, handle)

		check(t, s.AddressVector().Remove(handle))
		wantEqual(t, "after the removal", s.call(t, c), handle)
		check(t, s.Send(bounded(t), handle, 2, nil))
		c.expect(t, 2, nil)
		check(t, c.Close())
		s.wantEvent(t, weft.EventShutdown, handle, addr, nil)
		wantError(t, s.Send(bounded(t), handle, 2, nil), weft.ErrNotConnected)
		wantEqual(t, "after it has left", must(s.PeerAddr(handle))(t), addr)
	})
}

func TestInsertedHandleOfAStrangerOutlastsIt(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, c := k.open(t, setup{}).watched(t), k.open(t, k.fixed(t))
		addr, handle := c.Addr(), s.call(t, c)
		wantEqual(t, "inserted", s.meet(t, c), handle)
		check(t, c.Close())
		s.wantEvent(t, weft.EventConnected, handle, addr, nil)
		s.wantEvent(t, weft.EventShutdown, handle, addr, nil)
		next := k.open(t, setup{info: weft.Info{Src: addr}})
		check(t, s.Send(bounded(t), handle, 2, nil))
		next.expect(t, 2, nil)
		wantEqual(t, "its successor", s.call(t, next), handle)
	})
}

func TestRemovedPeerKeepsItsHandleUntilItHasGone(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, c, second, third := k.open(t, setup{}).watched(t), k.open(t, setup{}), k.open(t, setup{}), k.open(t, setup{})
		addr, handle := c.Addr(), s.meet(t, c)
		wantEqual(t, "while inserted", s.call(t, c), handle)
		check(t, s.AddressVector().Remove(handle))
		wantEqual(t, "the next to be inserted", s.meet(t, second), handle+1)
		wantEqual(t, "after the removal", s.call(t, c), handle)
		wantEqual(t, "inserted again", s.meet(t, c), handle)
		check(t, s.AddressVector().Remove(handle))
		check(t, c.Close())
		s.wantEvent(t, weft.EventConnected, handle, addr, nil)
		s.wantEvent(t, weft.EventShutdown, handle, addr, nil)
		wantEqual(t, "the one after it has gone", s.meet(t, third), handle)
	})
}

func TestTableNumbersItsPeersWhateverTheyWereCalled(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, c := k.open(t, asTable), k.open(t, setup{})
		wantEqual(t, "a stranger", s.call(t, c), weft.AnyPeer)
		check(t, c.Send(bounded(t), c.peer, 2, nil))
		check(t, s.Send(bounded(t), s.expect(t, 2, nil).From, 2, nil))
		wantEqual(t, "inserted", s.meet(t, c), 1)
		wantEqual(t, "after the insert", s.call(t, c), 1)
		check(t, s.AddressVector().Remove(1))
		wantEqual(t, "after the removal", s.call(t, c), weft.AnyPeer)
		wantEqual(t, "the next to be inserted", s.meet(t, k.open(t, setup{})), 1)
	})
}

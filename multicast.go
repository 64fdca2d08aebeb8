package weft

import (
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

// A MulticastGroup is a DGRAM endpoint's membership of a multicast group.
type MulticastGroup struct {
	ep      *Endpoint
	addr    Address
	peer    Peer
	listens bool
	closed  atomic.Bool
}

// Join makes the enabled endpoint ep a member of the group at an IP multicast
// address and port, on the interface of ep's own address. The directions are [Send],
// [Recv] or both; zero means both. The group's datagrams then arrive among the rest.
func (ep *Endpoint) Join(group Address, directions Flags) (*MulticastGroup, error) {
	g := &MulticastGroup{ep: ep, addr: group, listens: directions != Send}
	name, err := ep.provider.RemoteName(group.inFabric())
	switch ap, _ := group.AddrPort(); {
	case ep.info.Caps&CapMulticast == 0:
		err = errno.NoSys.With("the endpoint lacks the capability for multicast")
	case err != nil:
	case !ap.Addr().IsMulticast():
		err = errno.Invalid.With("not the numeric address of a multicast group")
	case directions&^(Send|Recv) != 0 || Caps(directions)&^ep.info.Caps != 0:
		err = errno.Invalid.With("want directions that the endpoint has, not " + directions.String())
	default:
		var addr engine.Addr
		addr, err = ep.engine.Join(name, g.listens)
		g.peer = Peer(addr)
	}
	if err != nil {
		return nil, opError("join", group, err)
	}
	return g, nil
}

// Peer returns the handle by which g's endpoint sends to the group, until Close.
func (g *MulticastGroup) Peer() Peer { return g.peer }

// Close leaves the group. Closing the endpoint does so too.
func (g *MulticastGroup) Close() error {
	if g.ep == nil || g.closed.Swap(true) {
		return opError("leave", g.addr, errObjectClosed)
	}
	return opError("leave", g.addr, g.ep.engine.Leave(engine.Addr(g.peer), g.addr.name, g.listens))
}

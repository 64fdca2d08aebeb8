package listen

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/inet"
)

// A Home is where an endpoint listens. It is zero if it does not.
type Home struct {
	Name     string // the listener's own
	Origin   string // the local name for dials
	wildcard bool
}

func homeOf(l transport.Listener, asked string) Home {
	addr, ok := inet.Parse(asked)
	return Home{l.Name(), l.Origin(), ok && inet.Wildcard(addr.Addr())}
}

// PortAt returns the port on which h listens at ip, or zero.
func (h *Home) PortAt(ip netip.Addr) uint16 {
	at, err := netip.ParseAddrPort(h.Name)
	if err != nil || at.Addr().WithZone("") != ip && (!h.wildcard || at.Addr().Is4() != ip.Is4()) {
		return 0
	}
	return at.Port()
}

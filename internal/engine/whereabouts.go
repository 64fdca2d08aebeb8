package engine

import (
	"net/netip"
	"slices"

	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/inet"
	"github.com/weft-fabric/weft/internal/wire"
)

// What a caller calls itself may be another endpoint's address: it can be a copied
// setting, or private to a network behind a NAT. So a name counts as the caller's only
// if its connection shows that, or if the endpoint that listens there says so.

// A home is where an endpoint listens. It is zero if it does not.
type home struct {
	name     string // the listener's own
	origin   string // the local name for dials
	wildcard bool
}

func homeOf(l transport.Listener, asked string) home {
	addr, ok := inet.Parse(asked)
	return home{l.Name(), l.Origin(), ok && inet.Wildcard(addr.Addr())}
}

// portAt returns the port on which h listens at ip, or zero.
func (h *home) portAt(ip netip.Addr) uint16 {
	at, err := netip.ParseAddrPort(h.name)
	if err != nil || at.Addr().WithZone("") != ip && (!h.wildcard || at.Addr().Is4() != ip.Is4()) {
		return 0
	}
	return at.Port()
}

// The whereabouts of a caller are the names that it is known to have, and those that it may.
type whereabouts struct {
	// seenAs is where it listens, if its connection shows that, and else where that comes from.
	seenAs  string
	listens bool   // at seenAs
	vouched string // a name at which it has answered an inquiry
	hints   [2]string
}

// locate returns the whereabouts of the caller that has sent card from remote.
func locate(card *wire.Card, remote string, isC bool) whereabouts {
	from, err := netip.ParseAddrPort(remote)
	if err != nil {
		// The transport itself tells the name of the caller's listener.
		return whereabouts{seenAs: remote, listens: true, hints: [2]string{card.Name}}
	}
	at := func(port uint16) string { return netip.AddrPortFrom(from.Addr(), port).String() }
	if isC {
		return whereabouts{seenAs: at(card.Port), listens: true}
	}
	w := whereabouts{seenAs: remote, hints: [2]string{rezoned(card.Name, from.Addr().Zone()), at(card.Port)}}
	// A NAT or a proxy would have changed the address or the port.
	if card.Listens != 0 && card.Source == netip.AddrPortFrom(from.Addr().WithZone(""), from.Port()) {
		w.seenAs, w.listens = at(card.Listens), true
	}
	return w
}

// rezoned gives a caller's name the zone that it called from, since its own means
// something only on its host.
func rezoned(name, zone string) string {
	addr, _ := netip.ParseAddrPort(name)
	if addr.Addr().Zone() == "" || zone == "" {
		return name
	}
	return netip.AddrPortFrom(addr.Addr().WithZone(zone), addr.Port()).String()
}

// isAt reports whether name is known to be the caller's.
func (w *whereabouts) isAt(name string) bool { return name == w.seenAs || name == w.vouched }

// names yields, once each, all that may be.
func (w *whereabouts) names(yield func(string) bool) {
	all := [...]string{w.vouched, w.seenAs, w.hints[0], w.hints[1]}
	for i, name := range all {
		if name != "" && !slices.Contains(all[:i], name) && !yield(name) {
			return
		}
	}
}

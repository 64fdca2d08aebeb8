package session

import (
	"net/netip"
	"slices"

	"github.com/weft-fabric/weft/internal/wire"
)

// What a caller calls itself may be another endpoint's address: it can be a copied
// setting, or private to a network behind a NAT. So a name counts as the caller's only
// if its connection shows that, or if the endpoint that listens there says so.

// The Location of a caller is the names that it is known to have, and those that it may.
type Location struct {
	// SeenAs is where it listens, if its connection shows that, and else where that comes from.
	SeenAs  string
	Listens bool   // at SeenAs
	Vouched string // a name at which it has answered an inquiry
	Hints   [2]string
}

// Locate returns the location of the caller that has sent card from remote.
func Locate(card *wire.Card, remote string, isC bool) Location {
	from, err := netip.ParseAddrPort(remote)
	if err != nil {
		// The transport itself tells the name of the caller's listener.
		return Location{SeenAs: remote, Listens: true, Hints: [2]string{card.Name}}
	}
	at := func(port uint16) string { return netip.AddrPortFrom(from.Addr(), port).String() }
	if isC {
		return Location{SeenAs: at(card.Port), Listens: true}
	}
	l := Location{SeenAs: remote, Hints: [2]string{rezoned(card.Name, from.Addr().Zone()), at(card.Port)}}
	// A NAT or a proxy would have changed the address or the port.
	if card.Listens != 0 && card.Source == netip.AddrPortFrom(from.Addr().WithZone(""), from.Port()) {
		l.SeenAs, l.Listens = at(card.Listens), true
	}
	return l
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

// IsAt reports whether name is known to be the caller's.
func (l *Location) IsAt(name string) bool { return name == l.SeenAs || name == l.Vouched }

// Names yields, once each, all that may be.
func (l *Location) Names(yield func(string) bool) {
	all := [...]string{l.Vouched, l.SeenAs, l.Hints[0], l.Hints[1]}
	for i, name := range all {
		if name != "" && !slices.Contains(all[:i], name) && !yield(name) {
			return
		}
	}
}

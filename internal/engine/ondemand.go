package engine

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/wire"
)

// Two RDM endpoints keep one connection between them, whichever names they know
// each other by. Of two Weft endpoints, the one with the higher id decides which:
// its accept is final, and so is the Confirm that it sends when it has dialed.
// C libfabric has rules of its own, in admitC.

// An identity is a Weft endpoint's id, or the name by which C knows an endpoint.
type identity struct {
	id   uint64
	name string
}

// An introduction is what the RDM handshake has established.
type introduction struct {
	identity   identity
	nonce      uint64   // names the connection to both sides
	pid        uint32   // a C peer's
	seenAs     string   // the caller's source address, with the port that it listens on
	context    uint16   // which of its endpoint's contexts the caller is
	stale      uint64   // the nonce of a connection that only the peer still has
	heir       identity // whose connection has taken over this dial's sends
	retries    int
	announced  bool // there has been an event for it
	superseded bool // another endpoint has taken the peer's name
}

func port(name string) uint16 {
	addr, _ := netip.ParseAddrPort(name)
	return addr.Port()
}

func withPort(name string, port uint16) string {
	addr, err := netip.ParseAddrPort(name)
	if err != nil {
		return name
	}
	return netip.AddrPortFrom(addr.Addr(), port).String()
}

// rezoned gives a caller's name the zone that it called from, since its own means
// something only on its host.
func rezoned(name, seenAs string) string {
	addr, _ := netip.ParseAddrPort(name)
	seen, _ := netip.ParseAddrPort(seenAs)
	if addr.Addr().Zone() == "" || seen.Addr().Zone() == "" {
		return name
	}
	return netip.AddrPortFrom(addr.Addr().WithZone(seen.Addr().Zone()), addr.Port()).String()
}

func (e *Endpoint) card() wire.Card {
	// C treats the pid as opaque, and a random one survives containers that repeat pids.
	return wire.Card{Version: wire.CardRendezvous, Port: port(e.name), PID: uint32(e.id>>32) | 1}
}

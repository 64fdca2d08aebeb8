package session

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
	identity identity
	nonce    uint64 // names the connection to both sides
	pid      uint32 // a C peer's

	// Of a caller.
	Location
	context    uint16 // which of its endpoint's contexts it is
	firewalled bool   // it has asked not to be dialed
	callable   bool   // it says that it would take our call

	// Of a dial.
	ticket  wire.Ticket
	stale   uint64   // the nonce of a connection that only the peer still has
	heir    identity // whose connection has taken over its sends
	retries int

	announced  bool // there has been an event for it
	superseded bool // another endpoint has taken the peer's name
}

// card returns what both a request and its answer say of s.
func (s *Set) card() wire.Card {
	addr, _ := netip.ParseAddrPort(s.Name)
	// C treats the pid as opaque, and a random one survives containers that repeat pids.
	return wire.Card{Version: wire.CardRendezvous, Port: addr.Port(), PID: uint32(s.id>>32) | 1}
}

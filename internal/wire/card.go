package wire

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"github.com/weft-fabric/weft/internal/errno"
)

// Values of Card.Version and Card.Features.
const (
	CardRendezvous = 0x01 // the requester can receive C's rendezvous
	CardAgreed     = 0x81 // and so can the acceptor
	CardFirewall   = 0x01 // the requester cannot be dialed
)

const (
	cardSize     = 8
	weftCardSize = cardSize + 55
	// MaxName bounds Card.Name.
	MaxName = MaxPrivate - weftCardSize
)

// A Card is the private data with which RDM endpoints introduce themselves.
type Card struct {
	Version  uint8
	Features uint8
	Port     uint16 // where the requester listens
	PID      uint32 // tells a restarted endpoint from its earlier self

	// Only Weft peers send the rest.
	Nonce   uint64 // names this connection or, in a Duplicate reject, the one that exists
	Stale   uint64 // names a connection that the requester no longer has
	Context uint16 // which of its endpoint's contexts the sender is
	Proof   Proof  // of the listener's ticket, if the sender has one

	// Source is the requester's end of the connection as it sees that, without a zone.
	Source netip.AddrPort
	// Listens is the port on which it listens at that IP address, or zero.
	Listens uint16
	// Open says that whoever it has called may call it.
	Open bool
	Name string // what it calls itself
}

// Bytes returns c as private data. Weft's fields are left out if Nonce is zero.
func (c *Card) Bytes() []byte {
	b := binary.BigEndian.AppendUint16([]byte{c.Version, c.Features}, c.Port)
	b = binary.BigEndian.AppendUint32(b, c.PID)
	if c.Nonce == 0 {
		return b
	}
	b = le.AppendUint64(le.AppendUint64(b, c.Nonce), c.Stale)
	ip, open := c.Source.Addr().As16(), byte(0)
	if c.Open {
		open = 1
	}
	b = append(append(le.AppendUint16(b, c.Context), c.Proof[:]...), ip[:]...)
	b = le.AppendUint16(le.AppendUint16(b, c.Source.Port()), c.Listens)
	return append(append(b, open), c.Name...)
}

// ParseCard reads the private data of h.
func ParseCard(h *Hello) (Card, error) {
	b := h.Private
	switch {
	case len(b) < cardSize || h.Version != 0 && len(b) < weftCardSize:
		return Card{}, errno.Protocol.With("the peer is not an RDM endpoint")
	case h.Version == 0 && bytes.HasPrefix(b, []byte{1, 2, 4, 3}) && len(b) > cardSize:
		return Card{}, errno.Protocol.With("the peer speaks ofi_rxm, not the tcp provider's own protocol")
	}
	c := Card{Version: b[0], Features: b[1], Port: binary.BigEndian.Uint16(b[2:]), PID: binary.BigEndian.Uint32(b[4:])}
	if h.Version != 0 {
		c.Nonce, c.Stale, c.Context, c.Name = le.Uint64(b[8:]), le.Uint64(b[16:]), le.Uint16(b[24:]), string(b[weftCardSize:])
		c.Proof, c.Listens, c.Open = Proof(b[26:]), le.Uint16(b[60:]), b[62]&1 != 0
		if port := le.Uint16(b[58:]); port != 0 {
			c.Source = netip.AddrPortFrom(netip.AddrFrom16([16]byte(b[42:])).Unmap(), port)
		}
	}
	return c, nil
}

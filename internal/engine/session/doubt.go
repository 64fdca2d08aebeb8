package session

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// inquire calls done, later, with the id of the endpoint at name, or with zero if none
// answers or s has stopped.
func (s *Set) inquire(name string, context uint16, ticket wire.Ticket, done func(id uint64)) {
	s.inquireAbout(0, name, context, ticket, func(id uint64, _ bool) { done(id) })
}

// inquireAbout is inquire that also asks whether that endpoint holds the connection with the given nonce.
func (s *Set) inquireAbout(nonce uint64, name string, context uint16, ticket wire.Ticket, done func(id uint64, holds bool)) {
	h := s.hello(wire.Inquiry, nil)
	h.Context = context
	ask := Inquiry{Hello: h, Ticket: ticket, About: nonce, Timeout: s.cfg.PeerTimeout, Done: done}
	s.inquiries.Start(s.w, ask, func(h transport.Handler) (transport.Conn, error) { return s.dialLink(name, h) })
}

// heldNonce returns nonce if one of s's connections has it, and otherwise zero.
func (s *Set) heldNonce(nonce uint64) uint64 {
	for c := range s.conns.All {
		if nonce == 0 || c.nonce == nonce {
			return nonce
		}
	}
	return 0
}

var errDropped = errno.ConnReset.With("the peer has dropped the connection")

// Doubt implements [transport.Doubter]. A peer that is still there answers a ping, and
// one that has restarted or dropped the connection an inquiry.
func (c *Conn) Doubt() {
	if c.state != open {
		return
	}
	c.suspect = true
	c.Watch()
	c.Ledger.Emit(wire.Ping)
	s, p := c.set, c.Peer
	if s.cfg.Connected || c.doubted {
		return
	}
	c.doubted = true
	s.inquireAbout(c.nonce, cmp.Or(p.callback, p.ProvenName()), p.context, s.ticketOf(p), func(id uint64, holds bool) {
		switch c.doubted = false; {
		case id == 0 || c.state != open:
		case id != c.identity.id:
			c.End(errRestarted)
		case !holds:
			c.Closed(errDropped)
		}
	})
}

package engine

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// inquire calls done, later, with the id of the endpoint at name, or with zero if none
// answers or e has stopped.
func (e *Endpoint) inquire(name string, context uint16, ticket wire.Ticket, done func(id uint64)) {
	e.inquireAbout(0, name, context, ticket, func(id uint64, _ bool) { done(id) })
}

// inquireAbout is inquire that also asks whether that endpoint holds the connection with the given nonce.
func (e *Endpoint) inquireAbout(nonce uint64, name string, context uint16, ticket wire.Ticket, done func(id uint64, holds bool)) {
	h := e.hello(wire.Inquiry, nil)
	h.Context = context
	ask := session.Inquiry{Hello: h, Ticket: ticket, About: nonce, Timeout: e.cfg.PeerTimeout, Done: done}
	e.inquiries.Start(&e.w.Worker, ask, func(h transport.Handler) (transport.Conn, error) { return e.dialLink(name, h) })
}

// heldNonce returns nonce if one of e's connections has it, and otherwise zero.
func (e *Endpoint) heldNonce(nonce uint64) uint64 {
	for c := range e.conns.All {
		if nonce == 0 || c.nonce == nonce {
			return nonce
		}
	}
	return 0
}

var errDropped = errno.ConnReset.With("the peer has dropped the connection")

// Doubt implements [transport.Doubter]. A peer that is still there answers a ping, and
// one that has restarted or dropped the connection an inquiry.
func (c *conn) Doubt() {
	if c.state != open {
		return
	}
	c.suspect = true
	c.watch()
	c.ledger.Emit(wire.Ping)
	e, p := c.ep, c.peer
	if e.cfg.Connected || c.doubted {
		return
	}
	c.doubted = true
	e.inquireAbout(c.nonce, cmp.Or(p.callback, p.provenName()), p.context, e.ticketOf(p), func(id uint64, holds bool) {
		switch c.doubted = false; {
		case id == 0 || c.state != open:
		case id != c.identity.id:
			c.end(errRestarted)
		case !holds:
			c.Closed(errDropped)
		}
	})
}

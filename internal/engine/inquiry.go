package engine

import (
	"cmp"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// inquireFor bounds an inquiry, which a caller may be waiting for. It outlasts one lost SYN.
const inquireFor = 1500 * time.Millisecond

// An inquiry asks which endpoint listens at a name. It is the handler of a
// connection of its own, which the answer ends.
type inquiry struct {
	ep     *Endpoint
	ticket wire.Ticket
	nonce  uint64
	unsent []byte
	link   transport.Conn
	answer wire.HelloReader
	timer  loop.Timer
	node   list.Node[inquiry]
	done   func(id uint64, holds bool)
}

// inquire calls done, later, with the id of the endpoint at name, or with zero if none
// answers or e has stopped.
func (e *Endpoint) inquire(name string, context uint16, ticket wire.Ticket, done func(id uint64)) {
	e.inquireAbout(0, name, context, ticket, func(id uint64, _ bool) { done(id) })
}

// inquireAbout is inquire that also asks whether that endpoint holds the connection with the given nonce.
func (e *Endpoint) inquireAbout(nonce uint64, name string, context uint16, ticket wire.Ticket, done func(id uint64, holds bool)) {
	q := &inquiry{ep: e, ticket: ticket, nonce: random.Uint64(), done: done}
	h := e.hello(wire.Inquiry, (&wire.Card{Nonce: q.nonce, Stale: nonce, Proof: ticket.Prove(false, q.nonce)}).Bytes())
	h.Context = context
	q.unsent = wire.AppendHello(nil, h)
	patience := min(cmp.Or(e.cfg.PeerTimeout/4, inquireFor), inquireFor)
	link, err := e.dialLink(name, q)
	if q.link = link; err != nil {
		q.link, patience = nil, 0
	}
	e.inquiries.Push(&q.node, q)
	e.w.loop.After(&q.timer, patience, func() { q.end(0, false) })
}

func (q *inquiry) end(id uint64, holds bool) {
	e := q.ep
	e.inquiries.Remove(&q.node)
	if e.w.loop.Stop(&q.timer); q.link != nil {
		q.link.Close()
	}
	q.done(id, holds)
}

func (e *Endpoint) endInquiries() {
	for !e.inquiries.Empty() {
		e.inquiries.First().end(0, false)
	}
}

// Writable implements [transport.Handler].
func (q *inquiry) Writable() {
	if len(q.unsent) > 0 {
		q.unsent = q.unsent[q.link.Write(q.unsent, nil):]
		q.ep.w.armed = false
	}
}

func (q *inquiry) Receive(b []byte) {
	switch h, _, err := q.answer.Read(b); {
	case h == nil && err == nil:
	case h != nil && h.Version == wire.Version && h.Reason == wire.Answered && answersWith(h, q.ticket, q.nonce):
		card, _ := wire.ParseCard(h) // a bad one has no nonce
		q.end(h.ID, card.Nonce != 0)
	default:
		q.end(0, false)
	}
}

func (q *inquiry) Closed(error) { q.end(0, false) }
func (*inquiry) Window() []byte { return nil }
func (*inquiry) Filled(int)     {}

// answersWith reports whether the listener that has sent h knows ticket, if there is one.
func answersWith(h *wire.Hello, ticket wire.Ticket, nonce uint64) bool {
	card, _ := wire.ParseCard(h) // a bad one has no proof
	return ticket.Accepts(card.Proof, true, nonce)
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
	c.emit(&wire.Frame{Kind: wire.Ping})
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

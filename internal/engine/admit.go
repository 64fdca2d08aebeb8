package engine

import (
	"cmp"
	"net/netip"

	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// An admission is what an RDM endpoint has under way for the sake of letting peers in.
type admission struct {
	inquiries  session.Inquiries
	applicants int // whose answer waits for an inquiry or for room
}

// An applicant is a caller whose request has yet to be answered. Its link is detached.
type applicant struct {
	ep    *Endpoint
	link  transport.Conn
	hello *wire.Hello
	card  wire.Card
	who   identity
	session.Location
}

// admit handles a caller's request or inquiry.
func (e *Endpoint) admit(link transport.Conn, h *wire.Hello) {
	a := &applicant{ep: e, link: link, hello: h, who: identity{id: h.ID}}
	_, remote := link.Names()
	if reason, ok := objection(h, true, e.context); ok {
		a.turnAway(reason, reason.String())
		return
	}
	var err error
	switch a.card, err = wire.ParseCard(h); {
	case err != nil:
		a.turnAway(wire.WrongType, err.Error())
	case h.Step == wire.Inquiry:
		a.refuse(wire.Answered, a.answerCard(e.heldNonce(a.card.Stale)))
	default:
		if a.Location = session.Locate(&a.card, remote, h.Version == 0); h.Version == 0 {
			a.who.name = a.SeenAs
		}
		a.verify(a.Hints[:])
	}
}

// verify asks at each of hints that has a handle whether the caller is there, unless that
// is known. Its first message then comes from the right handle.
func (a *applicant) verify(hints []string) {
	e := a.ep
	for i, name := range hints {
		if e.phase != running || e.byIdentity[a.who] != nil || e.resting[a.who] != nil || e.listedAt(&a.Location, a.card.Context) != nil {
			break
		}
		p := e.listed(name, a.card.Context)
		if p == nil || i > 0 && name == hints[0] {
			continue
		}
		if a.wait() {
			e.inquire(name, p.context, e.ticketOf(p), func(id uint64) {
				if e.applicants--; id != 0 && id == a.who.id {
					a.Vouched = name
				}
				a.verify(hints[i+1:])
			})
		}
		return
	}
	a.decide(false)
}

// wait counts a among the applicants, or turns it away if there are too many.
func (a *applicant) wait() bool {
	e := a.ep
	if limit := e.cfg.MaxHandshakes; limit > 0 && e.applicants >= limit {
		a.turnAway(wire.Overload, wire.Overload.String())
		return false
	}
	e.applicants++
	return true
}

// decide answers the request, unless it has to wait for room.
func (a *applicant) decide(hasRoom bool) {
	e, h := a.ep, a.hello
	switch old := e.byIdentity[a.who]; {
	case e.phase != running || e.halting:
		a.link.Close()
	case h.Version == 0 && !e.admitC(a.link, a.who, a.card.PID):
		a.refuse(wire.Duplicate, h.Private[:8])
	case h.Version != 0 && old != nil && h.ID < e.id && old.nonce != a.card.Stale:
		a.refuse(wire.Duplicate, a.answerCard(old.nonce))
	case hasRoom || !e.room.IsFull() || a.replaces():
		a.accept()
	case !e.room.MayFree(false):
		a.turnAway(wire.Overload, wire.Overload.String())
	case a.wait():
		e.room.Await(a.waited)
	}
}

func (a *applicant) waited(hasRoom bool) {
	if a.ep.applicants--; hasRoom || a.ep.phase != running || a.replaces() {
		a.decide(hasRoom)
	} else {
		a.turnAway(wire.Overload, wire.Overload.String())
	}
}

// replaces reports whether the caller would take the place of a connection that the
// endpoint has or is making. That is bounded too.
func (a *applicant) replaces() bool {
	e := a.ep
	p := cmp.Or(e.resting[a.who], e.listedAt(&a.Location, a.card.Context))
	return e.room.Links() < 2*e.cfg.MaxPeers && (e.byIdentity[a.who] != nil || p != nil && p.conn != nil && !p.conn.seat.IsHeld())
}

func (a *applicant) accept() {
	e, h := a.ep, a.hello
	c, err := e.adopt(a.link, h, cmp.Or(a.Hints[0], a.SeenAs))
	if err != nil {
		return
	}
	c.identity, c.nonce, c.pid, c.Location, c.context = a.who, a.card.Nonce, a.card.PID, a.Location, a.card.Context
	c.firewalled, c.callable = a.card.Features&wire.CardFirewall != 0, a.card.Open
	if c.say(e.acceptance(h, a.answerCard(a.card.Nonce))); h.ID < e.id {
		e.establish(c)
	}
}

// answerCard returns the private data of an answer that speaks of the connection with the given nonce.
func (a *applicant) answerCard(nonce uint64) []byte {
	ours := a.ep.card()
	ours.Version, ours.Port, ours.Nonce, ours.Proof = 0, a.card.Port, nonce, a.ep.cfg.Ticket.Prove(true, a.card.Nonce)
	if a.card.Version > 0 && !a.hello.BigEndian {
		ours.Version = wire.CardAgreed
	}
	if a.hello.Version == 0 {
		ours.Features = a.card.Features & wire.CardFirewall
	}
	return ours.Bytes()
}

func (a *applicant) refuse(reason wire.Reason, private []byte) {
	h := a.hello.Refusal(reason, private)
	h.RDM, h.ID = true, a.ep.id
	session.Reject(&a.ep.w.Worker, a.link, h)
}

func (a *applicant) turnAway(reason wire.Reason, why string) {
	_, remote := a.link.Names()
	a.ep.totals.Refusals++
	a.ep.cfg.Log.Warn("request refused", "peer", remote, "reason", why)
	a.refuse(reason, nil)
}

// admitC applies C libfabric's rules: of two dials that cross, that from the
// higher address survives, and only a new pid replaces a connection.
func (e *Endpoint) admitC(link transport.Conn, who identity, pid uint32) bool {
	if old := e.byIdentity[who]; old != nil {
		return old.pid != pid
	}
	p := e.listed(who.name, 0)
	if p == nil || p.conn == nil || p.conn.state != dialing || p.conn.link.Conn == nil {
		return true
	}
	local, _ := link.Names()
	theirs, _ := netip.ParseAddrPort(who.name)
	ours, _ := netip.ParseAddrPort(local)
	return theirs.Compare(netip.AddrPortFrom(ours.Addr(), e.card().Port)) > 0
}

package session

import (
	"cmp"
	"net/netip"

	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// An admission is what an RDM endpoint has under way for the sake of letting peers in.
type admission struct {
	inquiries  Inquiries
	applicants int // whose answer waits for an inquiry or for room
}

// An applicant is a caller whose request has yet to be answered. Its link is detached.
type applicant struct {
	set   *Set
	link  transport.Conn
	hello *wire.Hello
	card  wire.Card
	who   identity
	Location
}

// admit handles a caller's request or inquiry.
func (s *Set) admit(link transport.Conn, h *wire.Hello) {
	a := &applicant{set: s, link: link, hello: h, who: identity{id: h.ID}}
	_, remote := link.Names()
	if reason, ok := objection(h, true, s.context); ok {
		a.turnAway(reason, reason.String())
		return
	}
	var err error
	switch a.card, err = wire.ParseCard(h); {
	case err != nil:
		a.turnAway(wire.WrongType, err.Error())
	case h.Step == wire.Inquiry:
		a.refuse(wire.Answered, a.answerCard(s.heldNonce(a.card.Stale)))
	default:
		if a.Location = Locate(&a.card, remote, h.Version == 0); h.Version == 0 {
			a.who.name = a.SeenAs
		}
		a.verify(a.Hints[:])
	}
}

// verify asks at each of hints that has a handle whether the caller is there, unless that
// is known. Its first message then comes from the right handle.
func (a *applicant) verify(hints []string) {
	s := a.set
	for i, name := range hints {
		if s.phase != Running || s.byIdentity[a.who] != nil || s.resting[a.who] != nil || s.listedAt(&a.Location, a.card.Context) != nil {
			break
		}
		p := s.listed(name, a.card.Context)
		if p == nil || i > 0 && name == hints[0] {
			continue
		}
		if a.wait() {
			s.inquire(name, p.context, s.ticketOf(p), func(id uint64) {
				if s.applicants--; id != 0 && id == a.who.id {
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
	s := a.set
	if limit := s.cfg.MaxHandshakes; limit > 0 && s.applicants >= limit {
		a.turnAway(wire.Overload, wire.Overload.String())
		return false
	}
	s.applicants++
	return true
}

// decide answers the request, unless it has to wait for room.
func (a *applicant) decide(hasRoom bool) {
	s, h := a.set, a.hello
	switch old := s.byIdentity[a.who]; {
	case s.phase != Running || s.halting:
		a.link.Close()
	case h.Version == 0 && !s.admitC(a.link, a.who, a.card.PID):
		a.refuse(wire.Duplicate, h.Private[:8])
	case h.Version != 0 && old != nil && h.ID < s.id && old.nonce != a.card.Stale:
		a.refuse(wire.Duplicate, a.answerCard(old.nonce))
	case hasRoom || !s.room.IsFull() || a.replaces():
		a.accept()
	case !s.room.MayFree(false):
		a.turnAway(wire.Overload, wire.Overload.String())
	case a.wait():
		s.room.Await(a.waited)
	}
}

func (a *applicant) waited(hasRoom bool) {
	if a.set.applicants--; hasRoom || a.set.phase != Running || a.replaces() {
		a.decide(hasRoom)
	} else {
		a.turnAway(wire.Overload, wire.Overload.String())
	}
}

// replaces reports whether the caller would take the place of a connection that the
// endpoint has or is making. That is bounded too.
func (a *applicant) replaces() bool {
	s := a.set
	p := cmp.Or(s.resting[a.who], s.listedAt(&a.Location, a.card.Context))
	return s.room.Links() < 2*s.cfg.MaxPeers && (s.byIdentity[a.who] != nil || p != nil && p.conn != nil && !p.conn.seat.IsHeld())
}

func (a *applicant) accept() {
	s, h := a.set, a.hello
	c, err := s.adopt(a.link, h, cmp.Or(a.Hints[0], a.SeenAs))
	if err != nil {
		return
	}
	c.identity, c.nonce, c.pid, c.Location, c.context = a.who, a.card.Nonce, a.card.PID, a.Location, a.card.Context
	c.firewalled, c.callable = a.card.Features&wire.CardFirewall != 0, a.card.Open
	if c.say(s.acceptance(h, a.answerCard(a.card.Nonce))); h.ID < s.id {
		s.establish(c)
	}
}

// answerCard returns the private data of an answer that speaks of the connection with the given nonce.
func (a *applicant) answerCard(nonce uint64) []byte {
	ours := a.set.card()
	ours.Version, ours.Port, ours.Nonce, ours.Proof = 0, a.card.Port, nonce, a.set.cfg.Ticket.Prove(true, a.card.Nonce)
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
	h.RDM, h.ID = true, a.set.id
	listen.Reject(a.set.w, a.link, h)
}

func (a *applicant) turnAway(reason wire.Reason, why string) {
	_, remote := a.link.Names()
	a.set.Totals.Refusals++
	a.set.cfg.Log.Warn("request refused", "peer", remote, "reason", why)
	a.refuse(reason, nil)
}

// admitC applies C libfabric's rules: of two dials that cross, that from the
// higher address survives, and only a new pid replaces a connection.
func (s *Set) admitC(link transport.Conn, who identity, pid uint32) bool {
	if old := s.byIdentity[who]; old != nil {
		return old.pid != pid
	}
	p := s.listed(who.name, 0)
	if p == nil || p.conn == nil || p.conn.state != dialing || p.conn.Link.Conn == nil {
		return true
	}
	local, _ := link.Names()
	theirs, _ := netip.ParseAddrPort(who.name)
	ours, _ := netip.ParseAddrPort(local)
	return theirs.Compare(netip.AddrPortFrom(ours.Addr(), s.card().Port)) > 0
}

package engine

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// admit handles a caller's request.
func (e *Endpoint) admit(link transport.Conn, h *wire.Hello) {
	refuse := func(reason wire.Reason, private []byte) {
		answer := e.hello(wire.Reject, h.Version, private)
		answer.Reason = reason
		e.w.reject(link, answer)
	}
	_, remote := link.Names()
	if reason, ok := objection(h, true, e.context); ok {
		e.turnAway(remote, reason.String())
		refuse(reason, nil)
		return
	}
	theirs, err := wire.ParseCard(h)
	if err != nil {
		e.turnAway(remote, err.Error())
		refuse(wire.WrongType, nil)
		return
	}
	ours, seenAs := e.card(), withPort(remote, theirs.Port)
	ours.Version, ours.Port = 0, theirs.Port
	if theirs.Version > 0 && !h.BigEndian {
		ours.Version = wire.CardAgreed
	}
	who, name := identity{id: h.ID}, rezoned(theirs.Name, seenAs)
	if h.Version == 0 {
		who.name, name = seenAs, seenAs
		if ours.Features = theirs.Features & wire.CardFirewall; !e.admitC(link, who, theirs.PID) {
			refuse(wire.Duplicate, h.Private[:8])
			return
		}
	} else if old := e.byIdentity[who]; old != nil && h.ID < e.id && old.nonce != theirs.Stale {
		ours.Nonce = old.nonce
		refuse(wire.Duplicate, ours.Bytes())
		return
	}
	if e.full() && !e.knows(who, name, theirs.Context) {
		e.turnAway(remote, wire.Overload.String())
		refuse(wire.Overload, nil)
		return
	}
	c, err := e.adopt(link, h, name)
	if err != nil {
		return
	}
	c.identity, c.nonce, c.pid, c.seenAs, c.context = who, theirs.Nonce, theirs.PID, seenAs, theirs.Context
	ours.Nonce = theirs.Nonce
	if c.say(e.hello(wire.Accept, h.Version, ours.Bytes())); h.ID < e.id {
		e.establish(c)
		c.peer.firewalled = ours.Features != 0
	}
}

func (e *Endpoint) turnAway(name, why string) {
	e.totals.Refusals++
	e.cfg.Log.Warn("request refused", "peer", name, "reason", why)
}

func (e *Endpoint) full() bool { return e.cfg.MaxPeers > 0 && e.connCount >= e.cfg.MaxPeers }

// knows reports whether a caller would take the place of a connection that e has
// or is making. That is bounded too, since anyone can claim a name.
func (e *Endpoint) knows(who identity, name string, context uint16) bool {
	p := e.listed(name, context)
	return e.connCount < 2*e.cfg.MaxPeers && (e.byIdentity[who] != nil || p != nil && p.conn != nil)
}

// admitC applies C libfabric's rules: of two dials that cross, that from the
// higher address survives, and only a new pid replaces a connection.
func (e *Endpoint) admitC(link transport.Conn, who identity, pid uint32) bool {
	if old := e.byIdentity[who]; old != nil {
		return old.pid != pid
	}
	p := e.listed(who.name, 0)
	if p == nil || p.conn == nil || p.conn.state != dialing || p.conn.link == nil {
		return true
	}
	local, _ := link.Names()
	theirs, _ := netip.ParseAddrPort(who.name)
	ours, _ := netip.ParseAddrPort(withPort(local, port(e.name)))
	return theirs.Compare(ours) > 0
}

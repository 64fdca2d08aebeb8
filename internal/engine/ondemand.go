package engine

import (
	"errors"
	"io"
	"net/netip"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// Two RDM endpoints keep one connection between them, whichever names they know
// each other by. Of two Weft endpoints, the one with the higher id decides which:
// its accept is final, and so is the Confirm that it sends when it has dialed.
// C libfabric has rules of its own, in admitC.

// maxRetries bounds the dials after the first. With the wait doubling from a
// millisecond, they take two seconds.
const maxRetries = 11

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

// introduce returns the private data for a new attempt at c.
func (c *conn) introduce() []byte {
	e := c.ep
	c.nonce = random.Uint64()
	card := e.card()
	card.Nonce, card.Stale, card.Context, card.Name = c.nonce, c.stale, e.context, e.name[:min(len(e.name), wire.MaxName)]
	return card.Bytes()
}

// unanswered handles a link that closed during the dial. An RDM peer may close
// it because its own dial is to win.
func (c *conn) unanswered(err error) {
	if c.near != "" {
		c.goFar(err)
		return
	}
	if errors.Is(err, io.EOF) || errno.Of(err) == errno.ConnReset {
		err = errno.ConnRefused.With("the listener hung up")
		if !c.ep.cfg.Connected {
			err = c.tryAgain(err)
		}
	} else if c.crossed() {
		err = c.tryAgain(err)
	}
	if err != nil {
		c.end(err)
	}
}

// requested reports whether the listener may have accepted the dial c.
func (c *conn) requested() bool { return c.link != nil && c.exchange.Done() && c.out.Len() == 0 }

// crossed reports whether the peer's own dial waits only for its Confirm to be read.
func (c *conn) crossed() bool {
	for other := range c.ep.conns.All {
		if other.state == provisional && (other.name == c.name || other.seenAs == c.name) {
			return true
		}
	}
	return false
}

// tryAgain dials again shortly, unless the peer's own dial arrives first.
// It returns err if it has tried enough.
func (c *conn) tryAgain(err error) error {
	if c.leaving && !c.unbegun() || c.peer.conn != c {
		return errno.Shutdown
	}
	if c.retries == maxRetries {
		return err
	}
	c.dropLink()
	c.w.loop.After(&c.retry, time.Millisecond<<c.retries, c.touch)
	c.retries++
	return nil
}

// rejected handles an RDM listener's refusal.
func (c *conn) rejected(h *wire.Hello) error {
	e, refusal := c.ep, &rejection{reason: h.Reason}
	known := identity{id: h.ID}
	if h.Version == 0 {
		_, known.name = c.link.Names()
	} else {
		card, err := wire.ParseCard(h)
		if h.Reason != wire.Duplicate || err != nil {
			return refusal
		}
		c.stale = card.Nonce
		for other := range e.conns.All {
			if other.nonce == card.Nonce {
				c.stale = 0
			}
		}
	}
	if winner := e.byIdentity[known]; winner != nil && c.stale == 0 && !winner.mute {
		c.yield(winner)
		return nil
	}
	return c.tryAgain(refusal)
}

// accepted handles an RDM listener's acceptance.
func (c *conn) accepted(h *wire.Hello) error {
	e := c.ep
	card, err := wire.ParseCard(h)
	if err != nil {
		return err
	}
	c.identity, c.pid = identity{id: h.ID}, card.PID
	if h.Version == 0 {
		_, c.identity.name = c.link.Names()
	} else if h.ID <= e.id {
		if winner := e.byIdentity[c.identity]; winner != nil && winner.mute {
			return c.tryAgain(errUnfinished) // it has said Bye, and takes no more sends
		} else if winner != nil {
			c.yield(winner)
			return nil
		}
		if c.identity == c.heir {
			return errno.Shutdown // the winner has come and gone
		}
		c.emit(&wire.Frame{Kind: wire.Confirm})
	}
	e.establish(c)
	return nil
}

// yield ends the dial c, and hands its sends to a connection to the same endpoint.
func (c *conn) yield(winner *conn) {
	c.handOver(winner)
	c.ep.merge(c.peer, winner.peer)
	c.peer.conn = winner
	c.end(errno.Shutdown)
}

func (c *conn) handOver(winner *conn) {
	for o := c.oldest(); o != nil; o = c.oldest() {
		stage := o.stage
		c.unlink(o)
		winner.place(o, stage)
	}
	winner.touch()
	winner.watch()
}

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

// establish opens c as the connection to its peer.
func (e *Endpoint) establish(c *conn) {
	c.start()
	old := e.byIdentity[c.identity]
	if c.identity.id == e.id && c.peer == nil {
		// The receiving end of a connection to ourselves.
		if old == nil {
			c.end(errno.Shutdown)
		} else {
			c.join(old.peer)
		}
		return
	}
	switch {
	case c.peer == nil && old != nil:
		c.join(old.peer)
	case c.peer == nil:
		c.join(e.callerOf(c))
	case old != nil && old.peer != c.peer:
		e.release(old, errReplaced)
		e.merge(old.peer, c.peer)
	}
	if old != nil && old.leaving && old.mute {
		// The peer has read our Bye, and what it sent before that may still be on its way.
		e.release(old, errno.Shutdown)
	} else if old != nil {
		old.end(errReplaced)
	}
	if e.byIdentity == nil {
		e.byIdentity = map[identity]*conn{}
	}
	e.byIdentity[c.identity] = c
	switch other := c.peer.conn; {
	case other == nil || other == c:
	case other.state == dialing && other.requested() && c.compat == nil:
		// The name may have passed to another endpoint, which has accepted and sent
		// on this dial. Only the answer can tell.
		other.handOver(c)
		other.heir = c.identity
	case other.state == dialing:
		other.yield(c)
	default:
		// It may have restarted, or share its name behind a NAT. A ping will tell.
		e.release(other, errno.ConnReset.With("another endpoint has taken the peer's address"))
		other.superseded = true
		other.emit(&wire.Frame{Kind: wire.Ping})
		other.watch()
	}
	if c.peer.conn = c; c.peer.connects > 0 {
		e.totals.Reconnects++
	}
	c.peer.connects++
	c.announced = true
	e.tell(Connected, c, nil)
}

// tell gives an RDM endpoint's event queue news of c, if there is one.
func (e *Endpoint) tell(kind EventKind, c *conn, err error) {
	if p := c.peer.root(); e.notify != nil && e.phase != closing {
		e.notify(Event{Kind: kind, Name: p.name, From: p.handle(), Err: err})
	}
}

var (
	errReplaced   = errno.ConnReset.With("the peer has connected afresh")
	errUnfinished = errno.ConnReset.With("the peer does not answer the farewell on an earlier connection")
)

// callerOf returns the peer that the accepted connection c is from.
func (e *Endpoint) callerOf(c *conn) *peer {
	if p := e.listed(c.name, c.context); p != nil {
		return p
	}
	if p := e.listed(c.seenAs, c.context); p != nil && (p.conn == nil || p.conn.state == dialing) {
		return p
	}
	for _, p := range e.unlisted[c.name] {
		// It was removed in mid-dial. A second peer for it could overtake what is queued.
		if p.context == c.context && p.conn != nil && p.conn.state == dialing {
			return p
		}
	}
	p := &peer{ep: e, context: c.context, name: c.name, seenAs: c.seenAs}
	e.estrange(p)
	return p
}

// release stops c from being its peer's connection.
func (e *Endpoint) release(c *conn, err error) {
	if p := c.peer; p != nil && p.conn == c {
		p.conn = nil
		e.failDirected(p, err)
	}
}

// forget removes what refers to c, which has ended.
func (e *Endpoint) forget(c *conn, was connState, err error) {
	switch left := errors.Is(err, errno.Shutdown); {
	case c.announced && left:
		e.tell(Disconnected, c, nil)
	case c.announced:
		e.tell(Disconnected, c, err)
	case was == dialing && !left && c.peer.conn == c:
		e.tell(Failed, c, err)
	}
	if e.byIdentity[c.identity] == c {
		delete(e.byIdentity, c.identity)
	}
	if e.release(c, err); c.peer != nil {
		e.unref(c.peer)
	}
}

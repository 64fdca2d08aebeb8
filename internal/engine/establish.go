package engine

import (
	"errors"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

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

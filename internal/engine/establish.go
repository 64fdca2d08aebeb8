package engine

import (
	"errors"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// establish opens c as the connection to its peer.
func (e *Endpoint) establish(c *conn) {
	dialed := c.state == dialing
	c.start()
	if old := e.byIdentity[c.identity]; old != nil && old.rest.agreed {
		old.rested() // the peer has closed it, and wants another already
	}
	old, resumed := e.byIdentity[c.identity], e.resting[c.identity]
	if c.identity.id == e.id && c.peer == nil {
		// The receiving end of a connection to ourselves.
		if old == nil {
			c.end(errno.Shutdown)
		} else {
			c.join(old.peer)
			c.visit = old.visit.Join()
		}
		return
	}
	switch {
	case c.peer == nil && old != nil:
		c.join(old.peer)
	case c.peer == nil && resumed != nil:
		c.join(resumed)
	case c.peer == nil:
		c.join(e.callerOf(c))
	case resumed != nil:
		e.merge(c.peer, resumed)
	case old != nil && old.peer != c.peer:
		e.release(old, errReplaced)
		e.merge(old.peer, c.peer)
	}
	if old != nil && old.leaving && old.link.Ended {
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
	case other.state == dialing && other.requested() && !c.libfabric:
		// The name may have passed to another endpoint, which has accepted and sent
		// on this dial. Only the answer can tell.
		other.handOver(c)
		other.heir = c.identity
	case other.state == dialing:
		other.yield(c)
	default:
		// It may have restarted, or share its name behind a NAT. A ping will tell.
		e.release(other, errRestarted)
		other.superseded = true
		other.ledger.Emit(wire.Ping)
		other.watch()
	}
	e.assign(c, dialed)
}

// assign makes the open connection c its peer's.
func (e *Endpoint) assign(c *conn, dialed bool) {
	p := c.peer
	resumed := p.isResting && p.identity == c.identity
	if resumed {
		c.visit = p.visit.Join()
		e.endRest(p, nil)
	} else {
		e.endRest(p, errRestarted)
		p.identity, p.callback = c.identity, c.Vouched
		c.beginVisit()
	}
	if dialed {
		p.callback = c.name
	} else {
		p.firewalled = c.firewalled
	}
	if p.conn = c; p.connects > 0 {
		e.totals.Reconnects++
	}
	p.connects++
	c.stamp()
	if c.announced = true; !resumed {
		e.tell(e.news(Connected, p, nil))
	}
}

// news returns an event about p, which is blank if there is nobody to tell. One about its end
// is told only when p has been let go of, so that its reader finds the handle free unless something else holds p.
func (e *Endpoint) news(kind EventKind, p *peer, err error) Event {
	if p = p.root(); e.notify == nil || e.phase == closing {
		return Event{}
	}
	return Event{Kind: kind, Name: p.name, From: p.show(), Err: err}
}

// tell gives an RDM endpoint's event queue such news.
func (e *Endpoint) tell(news Event) {
	if news.Kind != 0 {
		e.notify(news)
	}
}

var (
	errReplaced   = errno.ConnReset.With("the peer has connected afresh")
	errUnfinished = errno.ConnReset.With("the peer does not answer the farewell on an earlier connection")
)

// callerOf returns the peer that the accepted connection c is from.
func (e *Endpoint) callerOf(c *conn) *peer {
	if p := e.listedAt(&c.Location, c.context); p != nil {
		return p
	}
	for _, name := range [...]string{c.Vouched, c.SeenAs} {
		for _, p := range e.unlisted[name] {
			// It was removed in mid-dial. A second peer for it could overtake what is queued.
			if p.context == c.context && p.conn != nil && p.conn.state == dialing && p.conn.name == name && !p.isResting {
				return p
			}
		}
	}
	p := &peer{ep: e, context: c.context, name: c.name, Location: c.Location, identity: c.identity}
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
		defer e.tell(e.news(Disconnected, c.peer, nil))
	case c.announced:
		defer e.tell(e.news(Disconnected, c.peer, err))
	case was != dialing || left || c.peer.conn != c:
	case !c.peer.isResting:
		defer e.tell(e.news(Failed, c.peer, err))
	case !lacksRoom(err):
		defer e.endRest(c.peer, err)
	}
	if e.byIdentity[c.identity] == c {
		delete(e.byIdentity, c.identity)
	}
	if e.release(c, err); c.peer != nil {
		e.unref(c.peer)
	}
}

package session

import (
	"errors"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// establish opens c as the connection to its peer.
func (s *Set) establish(c *Conn) {
	dialed := c.state == dialing
	c.start()
	if old := s.byIdentity[c.identity]; old != nil && old.rest.agreed {
		old.rested() // the peer has closed it, and wants another already
	}
	old, resumed := s.byIdentity[c.identity], s.resting[c.identity]
	if c.identity.id == s.id && c.Peer == nil {
		// The receiving end of a connection to ourselves.
		if old == nil {
			c.End(errno.Shutdown)
		} else {
			c.join(old.Peer)
			c.visit = old.visit.Join()
		}
		return
	}
	switch {
	case c.Peer == nil && old != nil:
		c.join(old.Peer)
	case c.Peer == nil && resumed != nil:
		c.join(resumed)
	case c.Peer == nil:
		c.join(s.callerOf(c))
	case resumed != nil:
		s.merge(c.Peer, resumed)
	case old != nil && old.Peer != c.Peer:
		s.release(old, errReplaced)
		s.merge(old.Peer, c.Peer)
	}
	if old != nil && old.leaving && old.Link.Ended {
		// The peer has read our Bye, and what it sent before that may still be on its way.
		s.release(old, errno.Shutdown)
	} else if old != nil {
		old.End(errReplaced)
	}
	if s.byIdentity == nil {
		s.byIdentity = map[identity]*Conn{}
	}
	s.byIdentity[c.identity] = c
	switch other := c.Peer.conn; {
	case other == nil || other == c:
	case other.state == dialing && other.requested() && !c.Libfabric:
		// The name may have passed to another endpoint, which has accepted and sent
		// on this dial. Only the answer can tell.
		other.handOver(c)
		other.heir = c.identity
	case other.state == dialing:
		other.yield(c)
	default:
		// It may have restarted, or share its name behind a NAT. A ping will tell.
		s.release(other, errRestarted)
		other.superseded = true
		other.Ledger.Emit(wire.Ping)
		other.Watch()
	}
	s.assign(c, dialed)
}

// assign makes the open connection c its peer's.
func (s *Set) assign(c *Conn, dialed bool) {
	p := c.Peer
	resumed := p.isResting && p.identity == c.identity
	if resumed {
		c.visit = p.visit.Join()
		s.endRest(p, nil)
	} else {
		s.endRest(p, errRestarted)
		p.identity, p.callback = c.identity, c.Vouched
		c.beginVisit()
	}
	if dialed {
		p.callback = c.name
	} else {
		p.firewalled = c.firewalled
	}
	if p.setConn(c); p.connects > 0 {
		s.Totals.Reconnects++
	}
	p.connects++
	c.Stamp()
	if c.announced = true; !resumed {
		s.tell(s.news(Connected, p, nil))
	}
}

var (
	errReplaced   = errno.ConnReset.With("the peer has connected afresh")
	errUnfinished = errno.ConnReset.With("the peer does not answer the farewell on an earlier connection")
)

// callerOf returns the peer that the accepted connection c is from.
func (s *Set) callerOf(c *Conn) *Peer {
	if p := s.listedAt(&c.Location, c.context); p != nil {
		return p
	}
	for _, name := range [...]string{c.Vouched, c.SeenAs} {
		for _, p := range s.unlisted[name] {
			// It was removed in mid-dial. A second peer for it could overtake what is queued.
			if p.context == c.context && p.conn != nil && p.conn.state == dialing && p.conn.name == name && !p.isResting {
				return p
			}
		}
	}
	p := &Peer{set: s, context: c.context, name: c.name, Location: c.Location, identity: c.identity}
	s.estrange(p)
	return p
}

// release stops c from being its peer's connection.
func (s *Set) release(c *Conn, err error) {
	if p := c.Peer; p != nil && p.conn == c {
		p.setConn(nil)
		s.failDirected(p, err)
	}
}

// forget removes what refers to c, which has ended.
func (s *Set) forget(c *Conn, was connState, err error) {
	switch left := errors.Is(err, errno.Shutdown); {
	case c.announced && left:
		defer s.tell(s.news(Disconnected, c.Peer, nil))
	case c.announced:
		defer s.tell(s.news(Disconnected, c.Peer, err))
	case was != dialing || left || c.Peer.conn != c:
	case !c.Peer.isResting:
		defer s.tell(s.news(Failed, c.Peer, err))
	case !lacksRoom(err):
		defer s.endRest(c.Peer, err)
	}
	if s.byIdentity[c.identity] == c {
		delete(s.byIdentity, c.identity)
	}
	if s.release(c, err); c.Peer != nil {
		s.unref(c.Peer)
	}
}

package session

import (
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/wire"
)

// A connection comes to rest when one side proposes that and the other agrees. Each does so
// only with no transfer under way, if it knows that it could dial the other, and then begins
// nothing more. Whoever reads the agreement has had all that the other sent, and knows that
// the other has had all of its own, so it closes. What was posted meanwhile moves to a new dial.

const (
	// A connection whose peer could not be dialed is kept for a time that doubles between these.
	minKeep, maxKeep = 2 * time.Second, 10 * time.Minute
	// maxResting bounds the strangers that are remembered at rest, where nothing tells that they have left.
	maxResting = 1 << 16
)

// A rest is a connection's way to being closed while its peer is kept.
type rest struct {
	inquiring        bool
	proposed, agreed bool // by this side
	asked            bool // the peer's proposal is yet to be answered
	keptFor, keptTo  time.Duration
}

var errForgotten = errno.NotConnected.With("the peer has been at rest for longer than all others")

// mayRest reports false if c stays whatever its traffic does, or if short of descriptors, its end would free none.
func (c *Conn) mayRest(short bool) bool {
	if short && !c.Link.Traits.Descriptor {
		return false
	}
	if p := c.Peer; c.state == open {
		return !c.Link.Lacks(link.Rests) && c.identity.id != c.set.id && !c.isKept() && !c.leaving && !c.set.cfg.WatchIdle && !c.set.halting &&
			p.conn == c && p.Source.Posted() == 0 && !p.firewalled
	}
	return !short // dials must not wait for each other's descriptors
}

// keep notes that one side could not dial the other. That may pass, as when it was only stopped.
func (c *Conn) keep() {
	r := &c.rest
	r.keptFor = min(max(2*r.keptFor, minKeep), maxKeep)
	r.keptTo = c.w.Loop.Clock() + r.keptFor
}

func (c *Conn) isKept() bool { return c.rest.keptTo != 0 && c.w.Loop.Clock() < c.rest.keptTo }

// isQuiet reports whether c could rest at once.
func (c *Conn) isQuiet() bool {
	return c.state == open && c.mayRest(false) && c.handler.IsQuiet()
}

// MayFree implements [room.Conn].
func (c *Conn) MayFree(short bool) bool {
	return c.Link.Conn == nil && !short || c.Link.Conn != nil && c.mayRest(short)
}

// IsIdle implements [room.Conn].
func (c *Conn) IsIdle(short bool) bool {
	return c.isQuiet() && c.mayRest(short) && !c.rest.inquiring && !c.isResting()
}

// Stamp notes that c has traffic.
func (c *Conn) Stamp() { c.set.room.Use(&c.seat) }

// spareDescriptor is for a listener that has none. It reports whether one is about to be freed.
func (s *Set) spareDescriptor() bool { return s.phase == Running && s.room.SpareDescriptor() }

// ifCallable calls then, now or later, once it is known whether the peer could be dialed.
// Where a side is short of the descriptor for finding out, the peer's word has to do.
func (c *Conn) ifCallable(short bool, then func()) {
	s, p, name := c.set, c.Peer, c.Peer.name
	if short && p.callback == "" && c.callable && c.Listens && name == c.SeenAs {
		p.callback = name
	}
	if p.callback != "" || short || !c.isQuiet() {
		then()
		return
	}
	c.rest.inquiring = true
	s.inquire(name, p.context, s.ticketOf(p), func(id uint64) {
		if c.rest.inquiring = false; c.state != open {
			return
		}
		if id == c.identity.id {
			c.Peer.callback = name
		} else {
			c.keep()
		}
		then()
	})
}

// ProposeRest implements [room.Conn].
func (c *Conn) ProposeRest(short bool) {
	c.ifCallable(short, func() {
		switch {
		case c.rest.agreed: // the peer was first
		case c.Peer.callback == "" || !c.isQuiet():
			c.set.room.Stay(&c.seat)
		case short:
			c.sayRest(&c.rest.proposed, wire.RestUrgent)
		default:
			c.sayRest(&c.rest.proposed, 0)
		}
	})
}

func (c *Conn) sayRest(said *bool, flags uint64) {
	if !c.isResting() {
		c.handler.Bar(true)
	}
	*said = true
	c.Emit(&wire.Frame{Kind: wire.Rest, ID: flags})
	c.Watch()
}

func (c *Conn) isResting() bool { return c.rest.proposed || c.rest.agreed }

// restFrame handles Rest and Stay.
func (c *Conn) restFrame(f *wire.Frame) error {
	r, isAnswer := &c.rest, f.Kind == wire.Stay || f.ID&wire.RestAgreed != 0
	switch {
	case c.set.cfg.Connected, isAnswer && !r.proposed, f.Kind == wire.Stay && r.agreed, !isAnswer && (r.agreed || r.asked):
		return errno.Protocol.With("a frame about resting out of turn")
	case f.Kind == wire.Stay:
		if r.proposed = false; f.ID&wire.StayUndialable != 0 {
			c.keep()
		}
		c.handler.Bar(false)
		c.Schedule()
		c.set.room.Stay(&c.seat)
	case c.Link.Ended: // the peer is about to read our Bye
	case isAnswer:
		c.rested()
	case r.proposed:
		c.sayRest(&r.agreed, wire.RestAgreed)
	default:
		r.asked = true
		c.ifCallable(f.ID&wire.RestUrgent != 0, c.answerProposal)
	}
	return nil
}

func (c *Conn) answerProposal() {
	r := &c.rest
	switch r.asked = false; {
	case r.agreed:
	case r.proposed, c.Peer.callback != "" && c.isQuiet():
		c.sayRest(&r.agreed, wire.RestAgreed)
	case c.isKept() || c.Peer.firewalled:
		c.Emit(&wire.Frame{Kind: wire.Stay, ID: wire.StayUndialable})
	default:
		c.Emit(&wire.Frame{Kind: wire.Stay})
	}
}

// rested ends c and keeps its peer, with what has been posted for that since.
func (c *Conn) rested() {
	s, p := c.set, c.Peer
	if p.conn != c {
		c.End(errRestarted)
		return
	}
	p.setConn(nil)
	c.announced = false
	if s.beginRest(p); c.handler.HasUnbegun() || p.Source.Posted() > 0 && s.phase == Running {
		c.handOver(s.dialTo(p))
	} else if p.Source.Posted() > 0 {
		s.failDirected(p, ErrLeftOurselves)
	}
	c.End(errno.Shutdown)
}

func (s *Set) beginRest(p *Peer) {
	if s.resting == nil {
		s.resting = map[identity]*Peer{}
	}
	s.resting[p.identity], p.isResting = p, true
	p.refs++
	p.visit.Join()
	s.relist(p)
}

// relist keeps p among the resting strangers just while it is one, and bounds those.
func (s *Set) relist(p *Peer) {
	switch is, was := p.isResting && p.addr == 0, s.restingStrangers.Has(&p.inResting); {
	case was && !is:
		s.restingStrangers.Remove(&p.inResting)
		s.restingCount--
	case is && !was:
		s.restingStrangers.Push(&p.inResting, p)
		if s.restingCount++; s.restingCount > maxResting {
			s.endRest(s.restingStrangers.First(), errForgotten)
		}
	}
}

// endRest ends that of p, if it is at rest: because it is back or, with an error, because it is not coming back.
func (s *Set) endRest(p *Peer, err error) {
	if !p.isResting {
		return
	}
	delete(s.resting, p.identity)
	p.isResting = false
	s.relist(p)
	if err != nil {
		defer s.tell(s.news(Disconnected, p, err))
	}
	s.unref(p)
	p.visit.Leave(err)
}

package engine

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
func (c *conn) mayRest(short bool) bool {
	if short && !c.link.Traits.Descriptor {
		return false
	}
	if p := c.peer; c.state == open {
		return !c.link.Lacks(link.Rests) && c.identity.id != c.ep.id && !c.isKept() && !c.leaving && !c.ep.cfg.WatchIdle && !c.ep.halting &&
			p.conn == c && p.source.Posted() == 0 && !p.firewalled
	}
	return !short // dials must not wait for each other's descriptors
}

// keep notes that one side could not dial the other. That may pass, as when it was only stopped.
func (c *conn) keep() {
	r := &c.rest
	r.keptFor = min(max(2*r.keptFor, minKeep), maxKeep)
	r.keptTo = c.w.Loop.Clock() + r.keptFor
}

func (c *conn) isKept() bool { return c.rest.keptTo != 0 && c.w.Loop.Clock() < c.rest.keptTo }

// isQuiet reports whether c could rest at once.
func (c *conn) isQuiet() bool {
	return c.state == open && c.mayRest(false) && c.idle() && !c.ledger.HasUnwritten() && c.arriving.Empty() && c.serving == 0
}

// MayFree implements [room.Conn].
func (c *conn) MayFree(short bool) bool {
	return c.link.Conn == nil && !short || c.link.Conn != nil && c.mayRest(short)
}

// IsIdle implements [room.Conn].
func (c *conn) IsIdle(short bool) bool {
	return c.isQuiet() && c.mayRest(short) && !c.rest.inquiring && !c.isResting()
}

// stamp notes that c has traffic.
func (c *conn) stamp() { c.ep.room.Use(&c.seat) }

// spareDescriptor is for a listener that has none. It reports whether one is about to be freed.
func (e *Endpoint) spareDescriptor() bool { return e.phase == running && e.room.SpareDescriptor() }

// ifCallable calls then, now or later, once it is known whether the peer could be dialed.
// Where a side is short of the descriptor for finding out, the peer's word has to do.
func (c *conn) ifCallable(short bool, then func()) {
	e, p, name := c.ep, c.peer, c.peer.name
	if short && p.callback == "" && c.callable && c.Listens && name == c.SeenAs {
		p.callback = name
	}
	if p.callback != "" || short || !c.isQuiet() {
		then()
		return
	}
	c.rest.inquiring = true
	e.inquire(name, p.context, e.ticketOf(p), func(id uint64) {
		if c.rest.inquiring = false; c.state != open {
			return
		}
		if id == c.identity.id {
			c.peer.callback = name
		} else {
			c.keep()
		}
		then()
	})
}

// ProposeRest implements [room.Conn].
func (c *conn) ProposeRest(short bool) {
	c.ifCallable(short, func() {
		switch {
		case c.rest.agreed: // the peer was first
		case c.peer.callback == "" || !c.isQuiet():
			c.ep.room.Stay(&c.seat)
		case short:
			c.sayRest(&c.rest.proposed, wire.RestUrgent)
		default:
			c.sayRest(&c.rest.proposed, 0)
		}
	})
}

func (c *conn) sayRest(said *bool, flags uint64) {
	if !c.isResting() {
		c.barriers++
	}
	*said, c.unqueued = true, 0
	c.emit(&wire.Frame{Kind: wire.Rest, ID: flags})
	c.watch()
}

func (c *conn) isResting() bool { return c.rest.proposed || c.rest.agreed }

// restFrame handles Rest and Stay.
func (c *conn) restFrame(f *wire.Frame) error {
	r, isAnswer := &c.rest, f.Kind == wire.Stay || f.ID&wire.RestAgreed != 0
	switch {
	case c.ep.cfg.Connected, isAnswer && !r.proposed, f.Kind == wire.Stay && r.agreed, !isAnswer && (r.agreed || r.asked):
		return errno.Protocol.With("a frame about resting out of turn")
	case f.Kind == wire.Stay:
		if r.proposed = false; f.ID&wire.StayUndialable != 0 {
			c.keep()
		}
		c.barriers--
		c.Schedule()
		c.ep.room.Stay(&c.seat)
	case c.link.Ended: // the peer is about to read our Bye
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

func (c *conn) answerProposal() {
	r := &c.rest
	switch r.asked = false; {
	case r.agreed:
	case r.proposed, c.peer.callback != "" && c.isQuiet():
		c.sayRest(&r.agreed, wire.RestAgreed)
	case c.isKept() || c.peer.firewalled:
		c.emit(&wire.Frame{Kind: wire.Stay, ID: wire.StayUndialable})
	default:
		c.emit(&wire.Frame{Kind: wire.Stay})
	}
}

// rested ends c and keeps its peer, with what has been posted for that since.
func (c *conn) rested() {
	e, p := c.ep, c.peer
	if p.conn != c {
		c.end(errRestarted)
		return
	}
	p.conn, c.announced = nil, false
	if e.beginRest(p); c.unbegun() || p.source.Posted() > 0 && e.phase == running {
		c.handOver(e.dialTo(p))
	} else if p.source.Posted() > 0 {
		e.failDirected(p, errLeftOurselves)
	}
	c.end(errno.Shutdown)
}

func (e *Endpoint) beginRest(p *peer) {
	if e.resting == nil {
		e.resting = map[identity]*peer{}
	}
	e.resting[p.identity], p.isResting = p, true
	p.refs++
	p.visit.Join()
	e.relist(p)
}

// relist keeps p among the resting strangers just while it is one, and bounds those.
func (e *Endpoint) relist(p *peer) {
	switch is, was := p.isResting && p.addr == 0, e.restingStrangers.Has(&p.inResting); {
	case was && !is:
		e.restingStrangers.Remove(&p.inResting)
		e.restingCount--
	case is && !was:
		e.restingStrangers.Push(&p.inResting, p)
		if e.restingCount++; e.restingCount > maxResting {
			e.endRest(e.restingStrangers.First(), errForgotten)
		}
	}
}

// endRest ends that of p, if it is at rest: because it is back or, with an error, because it is not coming back.
func (e *Endpoint) endRest(p *peer, err error) {
	if !p.isResting {
		return
	}
	delete(e.resting, p.identity)
	p.isResting = false
	e.relist(p)
	if err != nil {
		defer e.tell(e.news(Disconnected, p, err))
	}
	e.unref(p)
	p.visit.Leave(err)
}

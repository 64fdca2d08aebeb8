package session

import (
	"context"

	"github.com/weft-fabric/weft/internal/errno"
)

// A Visit starts with a peer's arrival, and rests do not end it. A nil one has never begun.
type Visit struct {
	connected span // until the peer has gone
	whole     span // and its last message has been received
	cause     error
}

// A span is a time that ends with its last reference.
type span struct {
	refs   int
	ctx    context.Context // made when first asked for
	cancel context.CancelCauseFunc
}

// An Explainer returns the cause of a context, given why the visit of the named peer has ended. It may be nil.
type Explainer func(name string, why error) error

// Next returns the visit that follows v, with one connection. One of v's may linger, but
// the peer's handle no longer leads there, so it counts as ended for the given cause.
func (v *Visit) Next(cause error) *Visit {
	if v != nil && v.connected.refs > 0 {
		v.cause, v.connected.refs = cause, 1
		v.connected.unref(cause)
	}
	return new(Visit).Join()
}

// Join adds a connection or a rest, and returns v.
func (v *Visit) Join() *Visit {
	if v != nil {
		v.connected.refs++
		v.whole.refs++
	}
	return v
}

// Leave undoes Join, and takes the reason if there is one.
func (v *Visit) Leave(cause error) {
	if v == nil {
		return
	}
	if cause != nil {
		v.cause = cause
	}
	v.connected.unref(v.cause)
	v.whole.unref(v.cause)
}

// Hold adds a message.
func (v *Visit) Hold() {
	if v != nil {
		v.whole.refs++
	}
}

// Release undoes Hold.
func (v *Visit) Release() {
	if v != nil {
		v.whole.unref(v.cause)
	}
}

// Connected returns a context that ends when the peer has gone. Like Whole's, it is canceled under the worker's lock.
func (v *Visit) Connected(name string, explain Explainer) context.Context {
	return v.connected.context(v.cause, name, explain)
}

// Whole returns one that ends when its last message has been received, too.
func (v *Visit) Whole(name string, explain Explainer) context.Context {
	return v.whole.context(v.cause, name, explain)
}

// NoVisit returns a context that has ended already.
func NoVisit(why error, name string, explain Explainer) context.Context {
	return new(span).context(why, name, explain)
}

func (s *span) unref(cause error) {
	if s.refs--; s.refs == 0 && s.cancel != nil {
		s.cancel(cause)
	}
}

// context takes the cause in case s has ended.
func (s *span) context(cause error, name string, explain Explainer) context.Context {
	if s.ctx == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		if s.ctx, s.cancel = ctx, cancel; explain != nil {
			s.cancel = func(why error) { cancel(explain(name, why)) }
		}
		if s.refs <= 0 {
			s.cancel(cause)
		}
	}
	return s.ctx
}

func (c *Conn) beginVisit() {
	c.visit = c.Peer.visit.Next(errRestarted)
	c.Peer.visit = c.visit
}

// Hold returns the peer of c, and keeps that and its visit for the sake of a message.
func (c *Conn) Hold() *Peer {
	c.Peer.refs++
	c.visit.Hold()
	return c.Peer
}

// Release undoes the Hold that has returned p.
func (c *Conn) Release(p *Peer) {
	c.set.unref(p)
	c.visit.Release()
}

// Context returns one that ends with the connections of the visit that c is part of, and names p.
func (c *Conn) Context(p *Peer) context.Context {
	if c.visit == nil {
		return NoVisit(ErrClosed, "", c.set.cfg.ExplainEnd)
	}
	return c.visit.Connected(p.name, c.set.cfg.ExplainEnd)
}

// Context returns one that ends with the whole of p's latest visit.
func (p *Peer) Context() context.Context {
	if p.visit == nil {
		return NoVisit(errno.NotConnected, p.name, p.set.cfg.ExplainEnd)
	}
	return p.visit.Whole(p.name, p.set.cfg.ExplainEnd)
}

var errDisconnected = errno.ConnAborted.With("this endpoint has disconnected the peer")

// Disconnect ends that visit.
func (p *Peer) Disconnect() {
	if p.set.endRest(p, errDisconnected); p.conn != nil {
		p.conn.End(errDisconnected)
	}
}

package engine

import (
	"context"
	"math"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/errno"
)

// A visit starts with a peer's arrival, and rests do not end it. Its methods do nothing if it is nil.
type visit struct {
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

func (c *conn) beginVisit() {
	// An earlier connection may linger, but the handle no longer leads there.
	if v := c.peer.visit; v != nil && v.connected.refs > 0 {
		v.cause, v.connected.refs = errRestarted, 1
		v.connected.unref(v.cause)
	}
	c.visit = new(visit).join()
	c.peer.visit = c.visit
}

// join adds a connection or a rest.
func (v *visit) join() *visit {
	if v != nil {
		v.connected.refs++
		v.whole.refs++
	}
	return v
}

// leave undoes join, and takes the reason if there is one.
func (v *visit) leave(cause error) {
	if v == nil {
		return
	}
	if cause != nil {
		v.cause = cause
	}
	v.connected.unref(v.cause)
	v.whole.unref(v.cause)
}

// hold adds a message.
func (v *visit) hold() {
	if v != nil {
		v.whole.refs++
	}
}

// release undoes hold.
func (v *visit) release() {
	if v != nil {
		v.whole.unref(v.cause)
	}
}

func (s *span) unref(cause error) {
	if s.refs--; s.refs == 0 && s.cancel != nil {
		s.cancel(cause)
	}
}

// contextOf returns that of s, whose cause is known already if it has ended. It is canceled under the lock.
func (e *Endpoint) contextOf(s *span, cause error, name string) context.Context {
	if s.ctx == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		if explain := e.cfg.ExplainEnd; explain == nil {
			s.cancel = cancel
		} else {
			s.cancel = func(err error) { cancel(explain(&Failure{Err: err, Name: name})) }
		}
		if s.ctx = ctx; s.refs <= 0 {
			s.cancel(cause)
		}
	}
	return s.ctx
}

// PeerContext returns a context that ends with the whole visit of a handle's peer.
func (e *Endpoint) PeerContext(addr Addr) (ctx context.Context) {
	e.inspect(func() {
		switch p, err := e.connectedPeer(addr); {
		case err != nil:
			ctx = e.contextOf(new(span), err, "")
		case p.visit == nil:
			ctx = e.contextOf(new(span), errno.NotConnected, p.name)
		default:
			ctx = e.contextOf(&p.visit.whole, p.visit.cause, p.name)
		}
	})
	return ctx
}

// claimContext returns a context that ends with the connection of a claimed message.
func (e *Endpoint) claimContext(claim uint64) context.Context {
	m, _ := e.w.messages.Find(claim)
	if m == nil || m.conn.visit == nil {
		return e.contextOf(new(span), errClosed, "")
	}
	return e.contextOf(&m.conn.visit.connected, m.conn.visit.cause, m.from.name)
}

// connectedPeer is peerAt for any type of endpoint, in any phase.
func (e *Endpoint) connectedPeer(addr Addr) (*peer, error) {
	switch {
	case !e.enabled.Load():
		return nil, errNotEnabled
	case e.phase == closing:
		return nil, errClosed
	case e.dgram != nil:
		return nil, errno.NoSys.With("a DGRAM endpoint has no connections")
	case e.only != nil:
		return e.only, nil
	}
	return e.peerAt(addr)
}

var errDisconnected = errno.ConnAborted.With("this endpoint has disconnected the peer")

// Disconnect ends the connection to a handle's peer, and drops its messages that wait for a receive.
func (e *Endpoint) Disconnect(addr Addr) (err error) {
	e.inspect(func() {
		var p *peer
		if p, err = e.connectedPeer(addr); err != nil {
			return
		}
		if e.endRest(p, errDisconnected); p.conn != nil {
			p.conn.end(errDisconnected)
		}
		pattern := match.Pattern{Ignore: math.MaxUint64, From: &p.source}
		for i := range e.queues {
			for waiting := &e.queues[i].waiting; p.source.Waiting() > 0; {
				found := waiting.Find(&pattern)
				if found == nil {
					break
				}
				m := e.w.messages.At(found.ID)
				m.dequeue()
				m.drop()
			}
		}
	})
	return err
}

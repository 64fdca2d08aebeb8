package engine

import (
	"context"
	"math"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/errno"
)

// A visit is the time from a peer's arrival until it has gone and its last message has been
// received. Rests do not end it. Its methods do nothing if it is nil.
type visit struct {
	refs   int // connections, messages and a rest
	cause  error
	ctx    context.Context // made when first asked for
	cancel context.CancelCauseFunc
}

func (c *conn) beginVisit() {
	c.visit = &visit{refs: 1}
	c.peer.visit = c.visit
}

func (v *visit) ref() *visit {
	if v != nil {
		v.refs++
	}
	return v
}

// unref takes the reason if it is a connection or a rest that has ended.
func (v *visit) unref(cause error) {
	if v == nil {
		return
	}
	if cause != nil {
		v.cause = cause
	}
	if v.refs--; v.refs == 0 && v.cancel != nil {
		v.cancel(v.cause)
	}
}

// PeerContext returns a context that ends with the visit of a handle's peer. Explain
// makes its cause of what has ended that, and of the peer's name.
func (e *Endpoint) PeerContext(addr Addr, explain func(*Failure) error) context.Context {
	var ctx context.Context
	e.inspect(func() {
		switch p, err := e.connectedPeer(addr); {
		case err != nil:
			ctx = (&visit{cause: err}).context(explain, "")
		case p.visit == nil:
			ctx = (&visit{cause: errno.NotConnected}).context(explain, p.name)
		default:
			ctx = p.visit.context(explain, p.name)
		}
	})
	return ctx
}

func (v *visit) context(explain func(*Failure) error, name string) context.Context {
	if v.ctx == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		if v.ctx, v.cancel = ctx, func(err error) { cancel(explain(&Failure{Err: err, Name: name})) }; v.refs == 0 {
			v.cancel(v.cause)
		}
	}
	return v.ctx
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

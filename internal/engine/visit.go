package engine

import (
	"context"
	"math"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

func (c *conn) beginVisit() {
	c.visit = c.peer.visit.Next(errRestarted)
	c.peer.visit = c.visit
}

// PeerContext returns a context that ends with the whole visit of a handle's peer.
func (e *Endpoint) PeerContext(addr Addr) (ctx context.Context) {
	e.inspect(func() {
		switch p, err := e.connectedPeer(addr); {
		case err != nil:
			ctx = session.NoVisit(err, "", e.cfg.ExplainEnd)
		case p.visit == nil:
			ctx = session.NoVisit(errno.NotConnected, p.name, e.cfg.ExplainEnd)
		default:
			ctx = p.visit.Whole(p.name, e.cfg.ExplainEnd)
		}
	})
	return ctx
}

// claimContext returns a context that ends with the connection of a claimed message.
func (e *Endpoint) claimContext(claim uint64) context.Context {
	m, _ := e.w.messages.Find(claim)
	if m == nil || m.conn.visit == nil {
		return session.NoVisit(errClosed, "", e.cfg.ExplainEnd)
	}
	return m.conn.visit.Connected(m.from.name, e.cfg.ExplainEnd)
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
			for waiting := &e.queues[i].Waiting; p.source.Waiting() > 0; {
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

package engine

import (
	"context"
	"math"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

// What a program asks of an endpoint's peers is its [session.Set]'s to answer.

// Connect enables a MSG endpoint and sends a request to name.
func (e *Endpoint) Connect(name string, data []byte) error {
	return e.link(data, func() error { return e.peers.Connect(name, data) })
}

// Accept enables a MSG endpoint and makes it the other end of r.
func (e *Endpoint) Accept(r *session.ConnRequest, data []byte) error {
	return e.link(data, func() error { return e.peers.Accept(r, data) })
}

func (e *Endpoint) link(data []byte, step func() error) error {
	if !e.cfg.Connected {
		return errno.NoSys.With("an RDM endpoint connects on demand")
	}
	if err := session.CheckConnData(data); err != nil {
		return err
	}
	if err := e.Enable(); err != nil {
		return err
	}
	e.w.Lock()
	defer e.w.Unlock()
	return step()
}

// PeerName returns the name of a handle's peer or, on a MSG endpoint, of its only one.
func (e *Endpoint) PeerName(addr Addr) (name string, err error) {
	e.inspect(func() { name, err = e.peers.PeerName(addr) })
	return name, err
}

// PeerContext returns a context that ends with the whole visit of a handle's peer.
func (e *Endpoint) PeerContext(addr Addr) (ctx context.Context) {
	if err := e.withPeer(addr, func(p *session.Peer) { ctx = p.Context() }); err != nil {
		return session.NoVisit(err, "", e.cfg.ExplainEnd)
	}
	return ctx
}

// Disconnect ends the connection to a handle's peer, and drops its messages that wait for a receive.
func (e *Endpoint) Disconnect(addr Addr) error {
	return e.withPeer(addr, func(p *session.Peer) {
		p.Disconnect()
		pattern := match.Pattern{Ignore: math.MaxUint64, From: &p.Source}
		for i := range e.queues {
			for waiting := &e.queues[i].Waiting; p.Source.Waiting() > 0; {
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
}

func (e *Endpoint) withPeer(addr Addr, f func(*session.Peer)) error {
	if err := e.lockOpen(); err != nil {
		return err
	}
	defer e.w.Unlock()
	if e.dgram != nil {
		return errno.NoSys.With("a DGRAM endpoint has no connections")
	}
	p, err := e.peers.PeerAt(addr)
	if err == nil {
		f(p)
	}
	return err
}

// FailDirected implements [session.Owner].
func (e *Endpoint) FailDirected(p *session.Peer, err error) {
	e.withdrawAll(&p.Source, &Failure{Err: err, Name: p.Name()})
}

// Merged implements [session.Owner]. The receives for one may match the messages of the other.
func (e *Endpoint) Merged(p, q *session.Peer) {
	for i := range e.queues {
		e.queues[i].Posted.Merge(&p.Source, &q.Source)
		e.queues[i].Waiting.Merge(&p.Source, &q.Source)
	}
	for i := 0; i < len(e.queues) && q.Source.Posted() > 0 && q.Source.Waiting() > 0; i++ {
		for waiter := range e.queues[i].Waiting.All {
			if m := e.w.messages.At(waiter.ID); m.from.Root() == q {
				if o := e.receiveFor(&m.envelope, &q.Source); o != nil {
					m.deliver(o)
				}
			}
		}
	}
}

// handleOf returns that of a sender, for a completion or for the result of a blocking call.
func (e *Endpoint) handleOf(p *session.Peer, blocking bool) Addr {
	if !p.IsListed() && !blocking && (e.cfg.Table || e.cfg.SourceErr) {
		return 0
	}
	return p.Show()
}

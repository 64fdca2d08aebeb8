package simulation

import (
	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/transport/sim"
)

// handle returns what e calls a peer, whom it inserts if need be.
func (s *schedule) handle(e *endpoint, peer *seat) engine.Addr {
	if e.av != nil && e.handles[peer] == 0 {
		name := peer.name
		if e.behindNAT {
			name = sim.Alias(name)
		}
		addr, err := e.av.Insert(name, s.ticket)
		must(err)
		e.handles[peer], e.named[addr] = addr, peer
	}
	return e.handles[peer]
}

// peerOf picks a seat that e can talk to, and seldom its own.
func (s *schedule) peerOf(e *endpoint) *seat {
	for e.seat.partner == nil {
		if at := oneOf(s, s.seats...); at.partner == nil && (at != e.seat || s.chance(10)) {
			return at
		}
	}
	return e.seat.partner
}

// relist removes a peer from e's address vector, or inserts it.
func (s *schedule) relist(e *endpoint) {
	if e.av == nil || e.phase >= closing {
		return
	}
	peer := s.peerOf(e)
	addr := e.handles[peer]
	if s.note("%v toggles %s, which has handle %d", e, peer.name, addr); addr == 0 {
		s.handle(e, peer)
		return
	}
	for _, o := range e.pending {
		o.orphaned = o.orphaned || o.peer == peer
	}
	e.handles[peer], e.relisted[peer] = 0, true
	e.removals++
	must(e.av.Remove(addr))
}

// connect adds a pair of MSG endpoints, one of them in the process of beside.
func (s *schedule) connect(beside *endpoint) {
	far := oneOf(s, s.hosts...)
	if beside.process.dead || far.process.dead || far.process.Stopped() || len(s.seats) > 8 {
		return
	}
	a, b := s.newSeat(beside.seat.host), s.newSeat(far)
	a.partner, b.partner = b, a
	client, server := s.open(a), s.open(b)
	cfg := s.config(server)
	passive, err := session.NewPassive(&cfg.Config)
	must(err)
	far.process.passives = append(far.process.passives, passive)
	must(passive.BindEvents(func(event session.Event) {
		server.process.Go(func() {
			if server.phase == running {
				must(server.Accept(event.Request, nil))
			} else {
				_ = event.Request.Reject(nil) // the listener may have closed too
			}
		})
	}))
	must(passive.Listen())
	must(client.Connect(b.name, nil))
}

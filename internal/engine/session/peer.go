package session

import (
	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Peer is what a handle stands for. It outlives its connections.
type Peer struct {
	set     *Set
	context uint16          // of its scalable endpoint
	conn    *Conn           // where sends go, if anywhere at present
	handler Handler         // of that
	Route   transport.Route // of a DGRAM endpoint, once it has been found
	Source  match.Source
	name    string
	addr    av.Addr // in the address vector, or zero
	handle  av.Addr // what the application has been shown, or zero
	alias   av.Addr // a handle that leads to it besides its entries, or zero
	visit   *Visit  // its latest

	Location           // of a stranger: the names under which it may be inserted
	identity  identity // of its latest connection
	callback  string   // a name at which that endpoint has answered us
	ticket    wire.Ticket
	isResting bool // its connection was closed to make room, and it has a reference for that
	inResting list.Node[Peer]

	refs       int    // connections and messages
	firewalled bool   // it has asked not to be dialed
	connects   uint64 // connections that have opened
	merges     int    // other peers that have turned out to be it
	merged     *Peer  // what it turned out to be
}

func (p *Peer) setConn(c *Conn) {
	if p.conn, p.handler = c, nil; c != nil {
		p.handler = c.handler
	}
}

// Handler returns that of the connection on which sends to p go, or nil.
func (p *Peer) Handler() Handler { return p.handler }

// Name returns what p has been inserted under, or calls itself.
func (p *Peer) Name() string { return p.name }

// IsListed reports whether p is in the address vector.
func (p *Peer) IsListed() bool { return p.addr != 0 }

// Reconnects returns how many connections to p have opened after the first.
func (p *Peer) Reconnects() uint64 { return max(p.connects, 1) - 1 }

// Root returns p, or the peer that it has turned out to be.
func (p *Peer) Root() *Peer {
	for p.merged != nil {
		p = p.merged
	}
	return p
}

// ProvenName returns a name that stands for p when it is inserted.
func (p *Peer) ProvenName() string {
	if p.addr != 0 || p.IsAt(p.name) {
		return p.name
	}
	return p.SeenAs
}

// ticketOf returns what a dial to p has to show.
func (s *Set) ticketOf(p *Peer) wire.Ticket {
	if p.addr != 0 {
		if ticket, err := s.AV.Ticket(p.addr.Entry()); err == nil {
			p.ticket = ticket // which outlasts the handle
		}
	}
	return p.ticket
}

// failDirected ends the receives that only p can satisfy.
func (s *Set) failDirected(p *Peer, err error) {
	if p.Source.Posted() > 0 {
		s.owner.FailDirected(p, err)
	}
}

// merge makes p, which a handle led to, one with q, which it turned out to be.
func (s *Set) merge(p, q *Peer) {
	if p == q {
		return
	}
	s.endRest(p, errRestarted)
	if q.addr == 0 && p.addr != 0 {
		s.unlist(q)
		q.setEntry(p.addr)
		q.name = p.name
		s.relist(q)
	}
	for addr := range s.handles.RoutesTo(p) {
		s.handles.Route(addr, q)
	}
	q.merges++
	s.unlist(p)
	s.dropHandle(p)
	for c := range s.conns.All {
		if c.Peer == p {
			c.Peer = q
		}
	}
	q.refs, p.merged = q.refs+p.refs, q
	s.owner.Merged(p, q)
}

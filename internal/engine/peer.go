package engine

import (
	"cmp"
	"slices"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A peer is what a handle stands for. It outlives its connections.
type peer struct {
	ep      *Endpoint
	context uint16          // of its scalable endpoint
	conn    *conn           // where sends go, if anywhere at present
	route   transport.Route // of a DGRAM endpoint, once it has been found
	source  match.Source
	name    string
	addr    Addr // in the address vector, or zero
	alias   Addr // its handle as a stranger, or zero

	whereabouts          // of a stranger: the names under which it may be inserted
	identity    identity // of its latest connection
	callback    string   // a name at which that endpoint has answered us
	ticket      wire.Ticket
	isResting   bool // its connection was closed to make room, and it has a reference for that
	inResting   list.Node[peer]

	refs       int    // connections and messages
	firewalled bool   // it has asked not to be dialed
	connects   uint64 // connections that have opened
	merges     int    // other peers that have turned out to be it
	merged     *peer  // what it turned out to be
}

func (p *peer) root() *peer {
	for p.merged != nil {
		p = p.merged
	}
	return p
}

// handle returns what the application can call p by.
func (p *peer) handle() Addr { return cmp.Or(p.addr, p.alias) }

// provenName returns a name that stands for p when it is inserted.
func (p *peer) provenName() string {
	if p.addr != 0 || p.isAt(p.name) {
		return p.name
	}
	return p.seenAs
}

// ticketOf returns what a dial to p has to show.
func (e *Endpoint) ticketOf(p *peer) wire.Ticket {
	if p.addr != 0 {
		if ticket, err := e.av.Ticket(p.addr.entry()); err == nil {
			p.ticket = ticket // which outlasts the handle
		}
	}
	return p.ticket
}

// A directory finds the peers and connections of an RDM endpoint.
type directory struct {
	routes
	strangers  map[Addr]*peer
	unlisted   map[string][]*peer // strangers by the names under which they may be inserted
	recent     *peer              // the last of them to be looked up
	lastAlias  Addr
	byIdentity map[identity]*conn // the open connections

	resting          map[identity]*peer
	restingStrangers list.List[peer] // oldest first
	restingCount     int             // of those
}

var errLeft = errno.NotConnected.With("the peer has left")

// peerAt returns the peer of a handle.
func (e *Endpoint) peerAt(addr Addr) (*peer, error) {
	if p := e.routeOf(addr); p != nil {
		return p, nil
	}
	switch {
	case addr&strangerBit != 0:
		if p := e.strangers[addr]; p != nil {
			e.recent = p
			return p, nil
		}
		return nil, errLeft
	case addr == 0:
		return nil, errno.Invalid.With("no peer is given")
	case e.av == nil:
		return nil, errno.BadState.With("no address vector is bound")
	}
	name, err := e.av.Lookup(addr.entry())
	if err != nil {
		return nil, err
	}
	p := &peer{ep: e, context: addr.context(), name: name, addr: addr}
	e.route(addr, p)
	return p, nil
}

// recentConn returns the connection for sends to a handle if that takes no search.
func (e *Endpoint) recentConn(addr Addr) *conn {
	p := e.only
	if addr-1 < Addr(len(e.byEntry)) {
		p = e.byEntry[addr-1]
	} else if e.recent != nil && e.recent.alias == addr && addr != 0 {
		p = e.recent
	}
	if p == nil {
		return nil
	}
	return p.conn
}

// connTo returns the connection for sends to a handle, and dials if there is none.
func (e *Endpoint) connTo(addr Addr) (*conn, error) {
	if e.cfg.Connected {
		if c := e.only.conn; c != nil {
			return c, nil
		}
		return nil, e.notConnected()
	}
	p, err := e.peerAt(addr)
	switch {
	case err != nil:
		return nil, err
	case p.conn != nil:
		return p.conn, nil
	case e.phase != running:
		return nil, errDraining
	case addr&strangerBit != 0 && !p.isResting:
		return nil, errLeft
	case p.firewalled:
		return nil, errno.Unreachable.With("the peer takes no calls, and has to call first")
	case e.full() && !e.mayMakeRoom(false):
		return nil, e.errFull()
	case addr&strangerBit == 0 && p.addr != addr:
		// Two names led to one endpoint last time. They need not now.
		e.route(addr, nil)
		return e.connTo(addr)
	}
	return e.dialTo(p), nil
}

func (c *conn) join(p *peer) {
	c.peer = p
	p.refs++
}

// listed returns the peer that the address vector has under name, or nil.
func (e *Endpoint) listed(name string, context uint16) *peer {
	if e.av == nil {
		return nil
	}
	addr := e.av.find(name)
	if addr == 0 {
		return nil
	}
	p, _ := e.peerAt(addr.at(context))
	return p
}

// listedAt returns the peer that the address vector has under a name that is known to be a caller's.
func (e *Endpoint) listedAt(w *whereabouts, context uint16) *peer {
	if p := e.listed(w.vouched, context); p != nil {
		return p
	}
	return e.listed(w.seenAs, context)
}

// estrange makes p known by a handle that lasts while it has connections or messages.
func (e *Endpoint) estrange(p *peer) {
	if e.strangers == nil {
		e.strangers, e.unlisted = map[Addr]*peer{}, map[string][]*peer{}
	}
	if p.addr = 0; p.alias == 0 {
		e.lastAlias++
		p.alias = e.lastAlias | strangerBit
		e.strangers[p.alias] = p
	}
	for name := range p.names {
		e.unlisted[name] = append(e.unlisted[name], p)
	}
}

func (e *Endpoint) unlist(p *peer) {
	for name := range p.names {
		if rest := slices.DeleteFunc(e.unlisted[name], func(other *peer) bool { return other == p }); len(rest) > 0 {
			e.unlisted[name] = rest
		} else {
			delete(e.unlisted, name)
		}
	}
}

func (e *Endpoint) unref(p *peer) {
	p = p.root()
	if p.refs--; p.refs == 0 && p.alias != 0 {
		delete(e.strangers, p.alias)
		p.alias = 0
		e.unlist(p)
	}
}

// inserted adopts the strangers that have a name just inserted: for each context, the
// one that came last. If some only claim it, the endpoint that has it is asked. It takes the lock.
func (e *Endpoint) inserted(entry Addr, name string) {
	e.w.lock()
	defer e.w.unlock()
	var claimed []Addr
	for _, p := range slices.Backward(slices.Clone(e.unlisted[name])) {
		switch addr := entry.at(p.context); {
		case e.routeOf(addr) != nil:
		case p.isAt(name):
			e.unlist(p)
			p.addr, p.name = addr, name
			e.route(addr, p)
			e.relist(p)
		case (p.conn != nil || p.isResting) && !slices.Contains(claimed, addr):
			claimed = append(claimed, addr)
		}
	}
	for _, addr := range claimed {
		if e.routeOf(addr) == nil && e.phase == running {
			e.inquireAfter(name, addr.context())
		}
	}
}

// inquireAfter gives the handle of name to the stranger that answers there, unless it is in use by then.
func (e *Endpoint) inquireAfter(name string, context uint16) {
	p := e.listed(name, context)
	if p == nil {
		return
	}
	e.inquire(name, context, e.ticketOf(p), func(id uint64) {
		found := e.resting[identity{id: id}]
		if c := e.byIdentity[identity{id: id}]; c != nil {
			found = c.peer
		}
		if found != nil && e.phase == running && p.conn == nil && e.listed(name, context) == p {
			e.merge(p, found)
			found.callback = name
		}
	})
}

// removed forgets the handles of an entry. Their connections stay, as
// strangers'. It takes the lock.
func (e *Endpoint) removed(entry Addr) {
	e.w.lock()
	defer e.w.unlock()
	e.unroute(entry)
	for addr := range e.byContext {
		if addr.entry() == entry {
			e.unroute(addr)
		}
	}
}

func (e *Endpoint) unroute(addr Addr) {
	p := e.routeOf(addr)
	if p == nil {
		return
	}
	if e.route(addr, nil); p.addr != addr {
		return
	}
	if p.merges > 0 {
		for other := range e.routesTo(p) {
			if name, err := e.av.Lookup(other.entry()); err == nil {
				p.addr, p.name = other, name
				return
			}
		}
	}
	if e.failDirected(p, errno.Canceled.With("the peer was removed from the address vector")); p.refs > 0 {
		p.whereabouts = whereabouts{seenAs: p.name}
		e.estrange(p)
		e.relist(p)
	}
}

// failDirected ends the receives that only p can satisfy.
func (e *Endpoint) failDirected(p *peer, err error) {
	if p.source.Posted() > 0 {
		e.withdrawAll(&p.source, &Failure{Err: err, Name: p.name})
	}
}

// merge makes p, which a handle led to, one with q, which it turned out to be.
func (e *Endpoint) merge(p, q *peer) {
	if p == q {
		return
	}
	e.endRest(p, errRestarted)
	if q.addr == 0 && p.addr != 0 {
		e.unlist(q)
		q.addr, q.name = p.addr, p.name
		e.relist(q)
	}
	for addr := range e.routesTo(p) {
		e.route(addr, q)
	}
	q.merges++
	e.unlist(p)
	delete(e.strangers, p.alias)
	p.alias = 0
	for c := range e.conns.All {
		if c.peer == p {
			c.peer = q
		}
	}
	q.refs, p.merged = q.refs+p.refs, q
	for i := range e.queues {
		e.queues[i].posted.Merge(&p.source, &q.source)
		e.queues[i].waiting.Merge(&p.source, &q.source)
	}
	for i := 0; i < len(e.queues) && q.source.Posted() > 0 && q.source.Waiting() > 0; i++ {
		for waiter := range e.queues[i].waiting.All {
			if m := e.w.messages.at(waiter.ID); m.from.root() == q {
				if o := e.receiveFor(&m.envelope, q); o != nil {
					m.deliver(o)
				}
			}
		}
	}
}

// PeerName returns the name of a handle's peer or, on a MSG endpoint, of its only one.
func (e *Endpoint) PeerName(addr Addr) (name string, err error) {
	e.inspect(func() {
		switch {
		case e.cfg.Connected:
			if err = e.notConnected(); e.only != nil && e.only.name != "" {
				name, err = e.only.name, nil
			}
		case addr&strangerBit == 0 && e.av != nil:
			name, err = e.av.Lookup(addr.entry())
		default:
			var p *peer
			if p, err = e.peerAt(addr); err == nil {
				name = p.name
			}
		}
	})
	return name, err
}

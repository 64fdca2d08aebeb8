package engine

import (
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/session"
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
	addr    Addr           // in the address vector, or zero
	handle  Addr           // what the application has been shown, or zero
	alias   Addr           // a handle that leads to it besides its entries, or zero
	visit   *session.Visit // its latest

	session.Location          // of a stranger: the names under which it may be inserted
	identity         identity // of its latest connection
	callback         string   // a name at which that endpoint has answered us
	ticket           wire.Ticket
	isResting        bool // its connection was closed to make room, and it has a reference for that
	inResting        list.Node[peer]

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

// provenName returns a name that stands for p when it is inserted.
func (p *peer) provenName() string {
	if p.addr != 0 || p.IsAt(p.name) {
		return p.name
	}
	return p.SeenAs
}

// ticketOf returns what a dial to p has to show.
func (e *Endpoint) ticketOf(p *peer) wire.Ticket {
	if p.addr != 0 {
		if ticket, err := e.av.Ticket(p.addr.Entry()); err == nil {
			p.ticket = ticket // which outlasts the handle
		}
	}
	return p.ticket
}

// confirmWithin bounds an insert's wait to learn whether a stranger is where it says.
const confirmWithin = time.Second

// Inserted implements [av.Observer]. It adopts the strangers that have the name: for each context, the
// one that came last. If some only claim it, the endpoint that has it is asked. It takes the lock.
func (e *Endpoint) Inserted(entry Addr, name string) Addr {
	e.w.Lock()
	defer e.w.Unlock()
	var claimed []Addr
	seen := false // one of those that claim it has a handle
	for _, p := range slices.Backward(slices.Clone(e.unlisted[name])) {
		switch addr := entry.At(p.context); {
		case e.handles.Routed(addr) != nil:
		case p.IsAt(name):
			e.unlist(p)
			p.setEntry(addr)
			p.name = name
			e.handles.Route(addr, p)
			e.relist(p)
		case p.conn != nil || p.isResting:
			if seen = seen || p.handle != 0 && p.context == 0; !slices.Contains(claimed, addr) {
				claimed = append(claimed, addr)
			}
		}
	}
	var answered *progress.Wait
	for _, addr := range claimed {
		if e.handles.Routed(addr) == nil && e.phase == running {
			if wait := e.inquireAfter(name, addr.Context()); addr == entry {
				answered = wait
			}
		}
	}
	if answered != nil && seen && !e.cfg.Table {
		ctx, cancel := e.w.Within(confirmWithin)
		defer cancel()
		e.w.Await(ctx, answered)
	}
	if p := e.handles.Routed(entry); p != nil {
		return p.handle
	}
	return 0
}

// inquireAfter gives the entry of name to the stranger that answers there, unless it is in use by then.
// The wait that it returns, if any, ends with the inquiry.
func (e *Endpoint) inquireAfter(name string, context uint16) *progress.Wait {
	p := e.listed(name, context)
	if p == nil {
		return nil
	}
	answered := new(progress.Wait)
	e.inquire(name, context, e.ticketOf(p), func(id uint64) {
		found := e.resting[identity{id: id}]
		if c := e.byIdentity[identity{id: id}]; c != nil {
			found = c.peer
		}
		if found != nil && e.phase == running && p.conn == nil && e.listed(name, context) == p {
			e.merge(p, found)
			found.callback = name
		}
		e.w.End(answered)
	})
	return answered
}

// Removed implements [av.Observer]. It forgets the handles of an entry. Their connections stay, as
// strangers'. It takes the lock.
func (e *Endpoint) Removed(entry Addr) {
	e.w.Lock()
	defer e.w.Unlock()
	for addr := range e.handles.RoutesOf(entry) {
		e.unroute(addr)
	}
}

func (e *Endpoint) unroute(addr Addr) {
	p := e.handles.Routed(addr)
	if p == nil {
		return
	}
	if e.handles.Route(addr, nil); p.addr != addr {
		return
	}
	if e.keepHandle(p, addr); p.merges > 0 {
		for other := range e.handles.RoutesTo(p) {
			if name, err := e.av.Lookup(other.Entry()); err == nil {
				p.setEntry(other)
				p.name = name
				return
			}
		}
	}
	if e.failDirected(p, errno.Canceled.With("the peer was removed from the address vector")); p.refs > 0 {
		p.Location = session.Location{SeenAs: p.name}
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
		q.setEntry(p.addr)
		q.name = p.name
		e.relist(q)
	}
	for addr := range e.handles.RoutesTo(p) {
		e.handles.Route(addr, q)
	}
	q.merges++
	e.unlist(p)
	e.dropHandle(p)
	for c := range e.conns.All {
		if c.peer == p {
			c.peer = q
		}
	}
	q.refs, p.merged = q.refs+p.refs, q
	for i := range e.queues {
		e.queues[i].Posted.Merge(&p.source, &q.source)
		e.queues[i].Waiting.Merge(&p.source, &q.source)
	}
	for i := 0; i < len(e.queues) && q.source.Posted() > 0 && q.source.Waiting() > 0; i++ {
		for waiter := range e.queues[i].Waiting.All {
			if m := e.w.messages.At(waiter.ID); m.from.root() == q {
				if o := e.receiveFor(&m.envelope, q); o != nil {
					m.deliver(o)
				}
			}
		}
	}
}

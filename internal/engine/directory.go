package engine

import (
	"slices"

	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
)

// A directory finds the peers and connections of an RDM endpoint.
type directory struct {
	handles    av.Handles[peer]
	strangers  av.Strangers       // without an address vector
	unlisted   map[string][]*peer // strangers by the names under which they may be inserted
	byIdentity map[identity]*conn // the open connections

	resting          map[identity]*peer
	restingStrangers list.List[peer] // oldest first
	restingCount     int             // of those
}

var errLeft = errno.NotConnected.With("the peer has left")

// peerAt returns the peer of a handle.
func (e *Endpoint) peerAt(addr Addr) (*peer, error) {
	if p := e.handles.Routed(addr); p != nil {
		return p, nil
	}
	if p := e.handles.Aliased(addr); p != nil {
		return p, nil
	}
	switch {
	case addr&av.Stranger != 0:
		if e.av == nil || e.av.Entry(addr) == 0 {
			if p := e.handles.Aliased(addr.Entry()); p != nil {
				return p, nil // a stranger is one context
			}
			return nil, errLeft
		}
		p, err := e.peerAt(e.av.Entry(addr))
		if err == nil {
			p.show()
		}
		return p, err
	case addr == 0:
		return nil, errno.Invalid.With("no peer is given")
	case e.av == nil:
		return nil, errno.BadState.With("no address vector is bound")
	}
	name, err := e.av.Lookup(addr.Entry())
	if err != nil {
		return nil, err
	}
	p := &peer{ep: e, context: addr.Context(), name: name, addr: addr}
	e.handles.Route(addr, p)
	return p, nil
}

// recentConn returns the connection for sends to a handle if that takes no search.
func (e *Endpoint) recentConn(addr Addr) *conn {
	if p := e.handles.Recent(addr, e.only); p != nil {
		return p.conn
	}
	return nil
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
		return nil, errShutDown
	case p.addr == 0 && !p.isResting:
		return nil, errLeft
	case p.firewalled:
		return nil, errno.Unreachable.With("the peer takes no calls, and has to call first")
	case e.room.IsFull() && !e.room.MayFree(false):
		return nil, e.errFull()
	case e.handles.Routed(addr) == p && p.addr != addr:
		// Two names led to one endpoint last time. They need not now.
		e.handles.Route(addr, nil)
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
	addr := e.av.Find(name)
	if addr == 0 {
		return nil
	}
	p, _ := e.peerAt(addr.At(context))
	return p
}

// listedAt returns the peer that the address vector has under a name that is known to be a caller's.
func (e *Endpoint) listedAt(w *session.Location, context uint16) *peer {
	if p := e.listed(w.Vouched, context); p != nil {
		return p
	}
	return e.listed(w.SeenAs, context)
}

// estrange makes p a peer that is in no vector, and lasts while it has connections or messages.
func (e *Endpoint) estrange(p *peer) {
	if p.setEntry(0); e.unlisted == nil {
		e.unlisted = map[string][]*peer{}
	}
	for name := range p.Names {
		e.unlisted[name] = append(e.unlisted[name], p)
	}
}

func (e *Endpoint) unlist(p *peer) {
	for name := range p.Names {
		if rest := slices.DeleteFunc(e.unlisted[name], func(other *peer) bool { return other == p }); len(rest) > 0 {
			e.unlisted[name] = rest
		} else {
			delete(e.unlisted, name)
		}
	}
}

func (e *Endpoint) unref(p *peer) {
	p = p.root()
	if p.refs--; p.refs == 0 {
		e.dropHandle(p)
		e.unlist(p)
	}
}

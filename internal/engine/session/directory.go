package session

import (
	"slices"

	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
)

// A directory finds the peers and connections of an RDM endpoint.
type directory struct {
	handles    av.Handles[Peer]
	strangers  av.Strangers       // without an address vector
	unlisted   map[string][]*Peer // strangers by the names under which they may be inserted
	byIdentity map[identity]*Conn // the open connections

	resting          map[identity]*Peer
	restingStrangers list.List[Peer] // oldest first
	restingCount     int             // of those
}

var errLeft = errno.NotConnected.With("the peer has left")

// PeerAt returns the peer of a handle or, on a MSG endpoint, its only one.
func (s *Set) PeerAt(addr av.Addr) (*Peer, error) {
	if s.only != nil {
		return s.only, nil
	}
	if p := s.handles.Routed(addr); p != nil {
		return p, nil
	}
	if p := s.handles.Aliased(addr); p != nil {
		return p, nil
	}
	switch {
	case addr&av.Stranger != 0:
		if s.AV == nil || s.AV.Entry(addr) == 0 {
			if p := s.handles.Aliased(addr.Entry()); p != nil {
				return p, nil // a stranger is one context
			}
			return nil, errLeft
		}
		p, err := s.PeerAt(s.AV.Entry(addr))
		if err == nil {
			p.Show()
		}
		return p, err
	case addr == 0:
		return nil, errno.Invalid.With("no peer is given")
	case s.AV == nil:
		return nil, errno.BadState.With("no address vector is bound")
	}
	name, err := s.AV.Lookup(addr.Entry())
	if err != nil {
		return nil, err
	}
	p := &Peer{set: s, context: addr.Context(), name: name, addr: addr}
	s.handles.Route(addr, p)
	return p, nil
}

// Recent returns the handler for sends to a handle if that takes no search, and otherwise nil.
func (s *Set) Recent(addr av.Addr) Handler {
	if p := s.handles.Recent(addr, s.only); p != nil {
		return p.handler
	}
	return nil
}

// HandlerFor returns the handler for sends to a handle, and dials if the peer has no connection.
func (s *Set) HandlerFor(addr av.Addr) (Handler, error) {
	c, err := s.connTo(addr)
	if err != nil {
		return nil, err
	}
	return c.handler, nil
}

// Expect is for a receive that is directed at p by a handle, while p has no connection. It dials, so
// that nothing waits for a peer that is gone, and returns the peer to wait for.
func (s *Set) Expect(addr av.Addr, p *Peer) (*Peer, error) {
	if s.cfg.Connected {
		return p, s.ended
	}
	c, err := s.connTo(addr)
	if err != nil {
		return nil, err
	}
	return c.Peer, nil
}

func (s *Set) connTo(addr av.Addr) (*Conn, error) {
	if s.cfg.Connected {
		if c := s.only.conn; c != nil {
			return c, nil
		}
		return nil, s.notConnected()
	}
	p, err := s.PeerAt(addr)
	switch {
	case err != nil:
		return nil, err
	case p.conn != nil:
		return p.conn, nil
	case s.phase != Running:
		return nil, ErrShutDown
	case p.addr == 0 && !p.isResting:
		return nil, errLeft
	case p.firewalled:
		return nil, errno.Unreachable.With("the peer takes no calls, and has to call first")
	case s.room.IsFull() && !s.room.MayFree(false):
		return nil, s.errFull()
	case s.handles.Routed(addr) == p && p.addr != addr:
		// Two names led to one endpoint last time. They need not now.
		s.handles.Route(addr, nil)
		return s.connTo(addr)
	}
	return s.dialTo(p), nil
}

func (c *Conn) join(p *Peer) {
	c.Peer = p
	p.refs++
}

// listed returns the peer that the address vector has under name, or nil.
func (s *Set) listed(name string, context uint16) *Peer {
	if s.AV == nil {
		return nil
	}
	addr := s.AV.Find(name)
	if addr == 0 {
		return nil
	}
	p, _ := s.PeerAt(addr.At(context))
	return p
}

// listedAt returns the peer that the address vector has under a name that is known to be a caller's.
func (s *Set) listedAt(w *Location, context uint16) *Peer {
	if p := s.listed(w.Vouched, context); p != nil {
		return p
	}
	return s.listed(w.SeenAs, context)
}

// estrange makes p a peer that is in no vector, and lasts while it has connections or messages.
func (s *Set) estrange(p *Peer) {
	if p.setEntry(0); s.unlisted == nil {
		s.unlisted = map[string][]*Peer{}
	}
	for name := range p.Names {
		s.unlisted[name] = append(s.unlisted[name], p)
	}
}

func (s *Set) unlist(p *Peer) {
	for name := range p.Names {
		if rest := slices.DeleteFunc(s.unlisted[name], func(other *Peer) bool { return other == p }); len(rest) > 0 {
			s.unlisted[name] = rest
		} else {
			delete(s.unlisted, name)
		}
	}
}

func (s *Set) unref(p *Peer) {
	p = p.Root()
	if p.refs--; p.refs == 0 {
		s.dropHandle(p)
		s.unlist(p)
	}
}

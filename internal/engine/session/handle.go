package session

import "github.com/weft-fabric/weft/internal/engine/av"

// A peer keeps the handle by which a message or an event has first named it, until it has gone. So an insert
// takes over a stranger's handle, and the handle of a removed entry stays that of its peer. Only
// where the vector is a table does the handle follow the entry instead, as C programs expect.

// Show returns the handle of p, for the application to see.
func (p *Peer) Show() av.Addr {
	switch s := p.set; {
	case p.handle != 0 || p.addr == 0 && (p.refs == 0 || s.cfg.Connected):
	case p.addr != 0:
		if p.handle = s.AV.Handle(p.addr); p.handle != p.addr {
			s.alias(p, p.handle)
		}
	case p.alias != 0:
		p.handle = p.alias
	case s.AV != nil:
		p.handle = s.alias(p, s.AV.Strangers.Next())
	default:
		p.handle = s.alias(p, s.strangers.Next())
	}
	return p.handle
}

// Shown returns what Show has, or zero if that is yet to be called.
func (p *Peer) Shown() av.Addr { return p.handle }

func (s *Set) alias(p *Peer, handle av.Addr) av.Addr {
	p.alias = handle
	s.handles.Alias(handle, p)
	return handle
}

// setEntry gives p another entry, or with zero none.
func (p *Peer) setEntry(addr av.Addr) {
	if p.addr = addr; p.set.cfg.Table {
		p.handle = 0
	}
}

// keepHandle is for a peer whose entry is being removed.
func (s *Set) keepHandle(p *Peer, addr av.Addr) {
	switch {
	case p.refs == 0:
		s.dropHandle(p)
	case p.handle == addr && p.alias == 0 && !s.cfg.Table:
		s.AV.Hold(s.alias(p, addr).Entry())
	}
}

// dropHandle is for a peer that has gone.
func (s *Set) dropHandle(p *Peer) {
	alias := p.alias
	if p.handle, p.alias = 0, 0; alias == 0 {
		return
	}
	if alias&av.Stranger == 0 {
		s.AV.Release(alias.Entry())
	}
	s.handles.Unalias(s.w.Loop, alias, p, p.name)
}

// PeerName returns the name of a handle's peer or, on a MSG endpoint, of its only one.
func (s *Set) PeerName(addr av.Addr) (string, error) {
	if s.cfg.Connected {
		if s.only != nil && s.only.name != "" {
			return s.only.name, nil
		}
		return "", s.notConnected()
	}
	if s.AV != nil {
		if name, err := s.AV.Lookup(addr.Entry()); err == nil {
			return name, nil
		}
	}
	p, err := s.PeerAt(addr)
	if err == nil {
		return p.name, nil
	}
	if last, known := s.handles.Departed(addr); known {
		return last, nil
	}
	return "", err
}

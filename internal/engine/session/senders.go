package session

import (
	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
)

// maxSenders is how many of the latest strangers a DGRAM endpoint keeps handles for.
const maxSenders = 1024

// senders are how that tells whom a datagram is from, with no connection to go by.
type senders struct {
	resolved  map[string]*Peer // by where the datagrams of a host name come from
	strangers list.FIFO[*Peer]
	nobody    Peer // stands for one that needs no handle
}

// BindPort binds the name of a DGRAM endpoint.
func (s *Set) BindPort(h transport.PortHandler) (transport.Port, error) {
	t, ok := s.w.Transport.(transport.Datagrammer)
	if !ok {
		return nil, errno.NoSys.With("the provider has no datagrams")
	}
	port, err := t.BindPort(s.Name, &s.cfg.Transport, h)
	if err == nil {
		s.Name, s.senders = s.cfg.Advertised(s.Name, port.Name()), &senders{resolved: map[string]*Peer{}, nobody: Peer{set: s}}
	}
	return port, err
}

// Resolved gives p, which has a host name, its route.
func (s *Set) Resolved(p *Peer, route transport.Route) {
	p.Route, s.senders.resolved[route.Name()] = route, p
}

// Sender returns the peer that a datagram from name is from. A new stranger gets a handle only if it is to be named.
func (s *Set) Sender(name string, named bool) *Peer {
	x := s.senders
	if p := s.listed(name, 0); p != nil {
		return p
	}
	if p := x.resolved[name]; p != nil && s.handles.Routed(p.addr) == p {
		return p
	}
	if known := s.unlisted[name]; len(known) > 0 {
		return known[0]
	}
	if !named {
		return &x.nobody
	}
	if x.strangers.Len() == maxSenders {
		s.unref(x.strangers.Pop())
	}
	p := s.stranger(name)
	x.strangers.Push(p)
	return p
}

// stranger returns a peer that has a handle until its one reference is dropped.
func (s *Set) stranger(name string) *Peer {
	p := &Peer{set: s, name: name, Location: Location{SeenAs: name}, refs: 1}
	s.estrange(p)
	return p
}

// AddGroup returns a handle for a multicast group.
func (s *Set) AddGroup(name string) av.Addr { return s.stranger(name).Show() }

// RemoveGroup undoes AddGroup.
func (s *Set) RemoveGroup(addr av.Addr) { s.unref(s.handles.Aliased(addr)) }

package check

import (
	"cmp"
	"net"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// events are what counters count.
var events = []weft.Flags{weft.Send, weft.Recv, weft.Read, weft.Write, weft.RemoteRead, weft.RemoteWrite}

// A linkKind is what the cases that share a link have in common.
type linkKind struct {
	endpointType       weft.EndpointType
	selective, counted bool
}

// connect gives s the link for its case, making it on first use.
func (s *side) connect() error {
	kind := linkKind{s.endpointType, s.Completion == selective, s.Completion == counter}
	if s.links[kind] == nil {
		if err := s.makeLink(kind); err != nil {
			return err
		}
	}
	l := s.links[kind]
	s.ep, s.peer, s.cq, s.counters = l.Endpoint, l.Peer, l.Endpoint.CompletionQueue(), l.Counters
	return nil
}

func (s *side) makeLink(kind linkKind) error {
	// It is as reachable as the control's endpoint, and no more so.
	info := s.conn.Endpoint.Info()
	src, err := onHostOf(info.Provider, info.Src, "0", "")
	if err != nil {
		return err
	}
	options := control.LinkOptions{Config: &weft.Config{Linger: -1}, Selective: kind.selective || kind.counted}
	if kind.counted {
		options.Counted = events
	}
	l, err := control.NewLink(weft.Info{Provider: s.provider, Src: src, Endpoint: weft.EndpointAttr{Type: kind.endpointType}}, options)
	if err != nil {
		return err
	}
	if s.links[kind] = l; s.role == target {
		return s.accept(l)
	}
	addr, err := s.route(s.hear().Addr)
	if s.err != nil || err != nil {
		return cmp.Or(s.err, err)
	}
	if err := l.Reach(s.ctx, addr); err != nil || l.Connected() {
		return err
	}
	return l.Endpoint.SendOp(s.ctx, &weft.Op{Peer: l.Peer}) // the greeting
}

// accept tells where the server's link is, and waits for the client. It never dials
// back, since the client may be out of reach.
func (s *side) accept(l *control.Link) error {
	announce := func(addr weft.Address) error {
		s.tell(note{Addr: addr})
		return s.err
	}
	return l.Accept(s.ctx, announce, func() (weft.Address, error) {
		greeting, err := l.Endpoint.RecvOp(s.ctx, new(weft.Op))
		if err != nil {
			return weft.Address{}, err
		}
		return l.Endpoint.PeerAddr(greeting.From)
	})
}

// onHostOf returns the provider's address of a port on addr's host, or of the name if addr has no host.
func onHostOf(provider string, addr weft.Address, port, name string) (weft.Address, error) {
	if host, _, err := net.SplitHostPort(addr.Name()); err == nil {
		name = net.JoinHostPort(host, port)
	}
	return weft.ParseAddress(provider + "://" + name)
}

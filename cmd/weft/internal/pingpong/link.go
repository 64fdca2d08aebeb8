package pingpong

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"

	"github.com/weft-fabric/weft"
)

// A link is the fabric's way to the peer.
type link struct {
	ep   *weft.Endpoint
	peer weft.Peer
	open []io.Closer // in the order made
}

// close has no errors to tell: the peer has confirmed the last message, or the
// test has failed already.
func (l *link) close() {
	for _, object := range slices.Backward(l.open) {
		_ = object.Close()
	}
}

// discover returns the matches of the best provider and one type of endpoint.
func (s *session) discover() ([]weft.Info, error) {
	hints := s.Hints
	if hints.Caps = weft.CapMsg; s.Tagged {
		hints.Caps = weft.CapTagged
	}
	infos, err := weft.GetInfo(hints)
	if err != nil {
		return nil, err
	}
	hints.Provider = infos[0].Provider
	hints.Endpoint.Type = cmp.Or(s.Hints.Endpoint.Type, weft.DGRAM)
	if infos, err = weft.GetInfo(hints); err != nil {
		hints.Endpoint.Type = cmp.Or(s.Hints.Endpoint.Type, weft.RDM)
		return weft.GetInfo(hints)
	}
	return infos, nil
}

// nearest returns the match that the peer is likeliest to reach, given that it
// reaches ip.
func nearest(infos []weft.Info, ip netip.Addr) weft.Info {
	distance := func(info weft.Info) int {
		src, _ := info.Src.AddrPort()
		switch a := src.Addr(); {
		case a == ip:
			return 0
		case a.IsLoopback() != ip.IsLoopback():
			return 3
		case a.Is4() != ip.Is4():
			return 2
		}
		return 1
	}
	return slices.MinFunc(infos, func(a, b weft.Info) int { return distance(a) - distance(b) })
}

// connect trades names over the control, the server's first, and makes the link.
func (s *session) connect(ctx context.Context) (err error) {
	if s.isClient() {
		if s.Hints.Dest, err = s.control.readName(); err != nil {
			return err
		}
		s.Log.Printf("the server is %s", s.Hints.Dest)
	}
	infos, err := s.discover()
	if err != nil {
		return err
	}
	info := nearest(infos, s.control.localIP())
	s.Log.Printf("using %s on %s, domain %s", info.Endpoint.Type, info.Provider, info.Domain.Name)
	if info.Endpoint.Type == weft.MSG {
		return s.connectMSG(ctx, info)
	}

	if s.ep, err = weft.OpenEndpoint(info, nil); err != nil {
		return err
	}
	s.open = append(s.open, s.ep)
	if err := s.control.writeName(s.ep.Addr()); err != nil {
		return err
	}
	addr := s.Hints.Dest
	if !s.isClient() {
		if addr, err = s.control.readName(); err != nil {
			return err
		}
		s.Log.Printf("the client is %s", addr)
	}
	s.peer, err = s.ep.AddressVector().Insert(addr)
	return err
}

func (s *session) connectMSG(ctx context.Context, info weft.Info) error {
	events := weft.NewEventQueue()
	s.open = append(s.open, events)
	var request *weft.ConnRequest
	if !s.isClient() {
		if err := s.listen(info, events); err != nil {
			return err
		}
		event, err := await(ctx, events, weft.EventRequest)
		if err != nil {
			return err
		}
		request = event.Request
	}
	err := s.openMSG(info, events)
	if err != nil {
		return err
	}
	if s.isClient() {
		err = s.ep.Connect(s.Hints.Dest, nil)
	} else {
		err = s.ep.Accept(request, nil)
	}
	if err == nil {
		_, err = await(ctx, events, weft.EventConnected)
	}
	return err
}

func (s *session) listen(info weft.Info, events *weft.EventQueue) error {
	listener, err := weft.NewPassiveEndpoint(info, nil)
	if err != nil {
		return err
	}
	s.open = append(s.open, listener)
	if err := cmp.Or(listener.BindEventQueue(events), listener.Listen()); err != nil {
		return err
	}
	return s.control.writeName(listener.Addr())
}

func (l *link) openMSG(info weft.Info, events *weft.EventQueue) error {
	domain, err := weft.OpenDomain(info)
	if err != nil {
		return err
	}
	l.open = append(l.open, domain)
	cq, err := domain.NewCompletionQueue()
	if err != nil {
		return err
	}
	l.open = append(l.open, cq)
	if l.ep, err = domain.NewEndpoint(info, nil); err != nil {
		return err
	}
	l.open = append(l.open, l.ep)
	return cmp.Or(l.ep.BindCompletionQueue(cq, weft.Send|weft.Recv), l.ep.BindEventQueue(events))
}

// await returns the next event, which must be of the given kind.
func await(ctx context.Context, events *weft.EventQueue, kind weft.EventKind) (weft.Event, error) {
	event, err := events.Wait(ctx)
	if err = cmp.Or(err, event.Err); err == nil && event.Kind != kind {
		err = fmt.Errorf("the connection's event is %q instead of %q", event.Kind, kind)
	}
	return event, err
}

package pingpong

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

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
		if s.Hints.Dest, err = s.learn("server"); err != nil {
			return err
		}
	}
	infos, err := s.discover()
	if err != nil {
		return err
	}
	info := nearest(infos, s.localIP())
	s.Log.Printf("using %s on %s, domain %s", info.Endpoint.Type, info.Provider, info.Domain.Name)
	if s.link, err = control.NewLink(info, control.LinkOptions{}); err != nil {
		return err
	}
	if !s.isClient() {
		return s.link.Accept(ctx, s.writeName, func() (weft.Address, error) { return s.learn("client") })
	} else if !s.link.Connected() {
		err = s.writeName(s.link.Endpoint.Addr())
	}
	return cmp.Or(err, s.link.Reach(ctx, s.Hints.Dest))
}

// learn returns the name of the other side, which is who.
func (s *session) learn(who string) (weft.Address, error) {
	peer, err := s.readName()
	if err == nil {
		s.Log.Printf("the %s is %s", who, peer)
	}
	return peer, err
}

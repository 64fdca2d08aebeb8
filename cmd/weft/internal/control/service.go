package control

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weft-fabric/weft"
)

// A Service is the work that a server does for clients, in sessions.
type Service struct {
	Name     string    // of the command
	Version  int       // changes when two sides would no longer do the same work
	Caps     weft.Caps // what the sessions need of the endpoint, beyond a Conn's needs
	Receives int       // how many they post at once, if that is more than the default allows

	Port  uint16 // a listener's default
	Picks bool   // its sessions listen on further ports, which the library picks

	// Session is the server's side of one.
	Session func(context.Context, Conn) error
}

// answerWithin leaves a server time to finish another client's session.
const answerWithin = time.Minute

// A session opens with a hello and a welcome, whose tags alone have this bit.
const opening = 1 << 63

type hello struct {
	Service string `json:"service"`
	Version int    `json:"version"`
}

type welcome struct{ Status }

func (hello) Tag() uint64   { return opening }
func (welcome) Tag() uint64 { return opening + 1 }

// Hints returns what an endpoint for either side must offer.
func (s *Service) Hints() weft.Info {
	return weft.Info{Caps: weft.CapTagged | weft.CapDirectedRecv | s.Caps, Endpoint: weft.EndpointAttr{Type: weft.RDM}, Rx: weft.RxAttr{Size: s.Receives}}
}

// Dial returns a link to the server at dest. With a zero src it uses the local address that routes there.
func (s *Service) Dial(ctx context.Context, src, dest weft.Address) (*Link, error) {
	hints := s.Hints()
	hints.Src, hints.Dest = src, dest
	infos, err := weft.GetInfo(hints)
	if err != nil {
		return nil, err
	}
	return DialFrom(ctx, infos[0], infos[0].Dest)
}

// DialFrom is Dial from an endpoint that has info, with no discovery.
func DialFrom(ctx context.Context, info weft.Info, dest weft.Address) (*Link, error) {
	l, err := NewLink(info, LinkOptions{})
	if err != nil {
		return nil, err
	}
	if err := l.Reach(ctx, dest); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Open starts a session, as the client.
func (s *Service) Open(ctx context.Context, c Conn) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	var w welcome
	err := c.Send(ctx, hello{s.Name, s.Version})
	if err == nil {
		err = c.Recv(ctx, &w)
	}
	if err != nil {
		return s.diagnose(c, err)
	}
	return w.Err()
}

// Serve has the sessions that clients open at ep, one at a time, until ctx ends
// or ep fails. A session that fails is passed to failed, and harms no other.
func (s *Service) Serve(ctx context.Context, ep *weft.Endpoint, failed func(error)) error {
	for {
		var h hello
		peer, err := Conn{ep, weft.AnyPeer}.recv(ctx, &h)
		if peer != weft.AnyPeer {
			err = s.admit(ctx, Conn{ep, peer}, cmp.Or(err, s.refusal(h)))
		}
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // this is how a server is stopped
		case peer == weft.AnyPeer:
			return err
		case err != nil:
			failed(err)
		}
	}
}

func (s *Service) refusal(h hello) error {
	switch {
	case h.Service != s.Name:
		return fmt.Errorf("the listener serves weft %s, not %.32s", s.Name, h.Service)
	case h.Version != s.Version:
		return fmt.Errorf("the client speaks version %d and the listener %d: use the same weft on both", h.Version, s.Version)
	}
	return nil
}

// admit answers a hello, and unless that is with a refusal has the session.
func (s *Service) admit(ctx context.Context, c Conn, refusal error) error {
	if err := cmp.Or(refusal, c.Send(ctx, welcome{StatusOf(refusal)})); err != nil {
		return err
	}
	defer c.discardStrays(ctx)
	return s.Session(ctx, c)
}

// discardStrays drops what a session has left unreceived, but not the next hello.
func (c Conn) discardStrays(ctx context.Context) {
	stray := weft.Op{Peer: c.Peer, Ignore: opening - 1, Flags: weft.Tagged | weft.Peek | weft.Discard}
	for range c.Endpoint.Info().Tx.Size {
		if _, err := c.Endpoint.RecvOp(ctx, &stray); err != nil {
			return
		}
	}
}

package rails

import (
	"crypto/rand"
	"errors"
	"net/netip"

	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

var errRedialed = errno.ConnReset.With("the peer has dialed the rail afresh")

// Accept makes a stream of a connection from peer, and sends it the answer to its request.
func (s *Set) Accept(first transport.Conn, relay *Relay, peer string, answer *wire.Hello) *Bond {
	b := s.bond(first, relay, peer)
	b.invite.ID = random.Uint64()
	_, _ = rand.Read(b.invite.Secret[:]) // it cannot fail
	s.invited[b.invite.ID] = b

	var listening []*end
	for _, e := range b.ends {
		if port, err := s.listen(e); err != nil {
			s.cfg.Log.Warn("rail cannot listen", "rail", e.Name, "error", err)
		} else {
			port.Device = b.device.indexOf(e)
			listening, b.invite.Ports = append(listening, e), append(b.invite.Ports, port)
		}
	}
	b.ends = listening
	payload := b.invite.Bytes()
	b.first.put(wire.AppendHello(nil, answer), nil)
	b.first.send(&wire.Record{Kind: wire.RecordInvite, Size: len(payload)}, payload, b.loop.Clock())
	return b
}

// listen returns where e takes callers.
func (s *Set) listen(e *end) (port wire.RailPort, err error) {
	if port.Addr, err = s.listenOn(e, 0); err != nil || !e.Crowded || e.pinner != nil {
		return port, err
	}
	loose, err := s.listenOn(e, 1)
	port.Loose = loose.Port()
	return port, err
}

func (s *Set) listenOn(e *end, i int) (netip.AddrPort, error) {
	if e.listeners[i] == nil {
		l, err := listen.Bind(s.w, netip.AddrPortFrom(e.ip(), 0).String(), listen.Config{
			On: e.on, Transport: s.transportConfig(e, i > 0),
			Guard: s.cfg.Guard, MaxHandshakes: s.cfg.MaxHandshakes, Timeout: s.cfg.Timeout, Log: s.cfg.Log,
		})
		if err != nil {
			return netip.AddrPort{}, err
		}
		l.AdmitTo(s.join)
		if err := l.Listen(); err != nil {
			l.Close()
			return netip.AddrPort{}, err
		}
		e.listeners[i] = l
	}
	return netip.ParseAddrPort(e.listeners[i].Home.Name)
}

// join handles a request at a rail's listener. The connection is detached.
func (s *Set) join(conn transport.Conn, h *wire.Hello) {
	_, remote := conn.Names()
	j, err := wire.ParseJoin(h)
	b := s.invited[j.ID]
	if err == nil {
		err = b.checkJoin(&j)
	}
	if err != nil {
		s.cfg.Log.Info("rail refused", "peer", remote, "error", err)
		listen.Reject(s.w, conn, h.Refusal(wire.Declined, nil))
		return
	}
	f := &flow{b: b, name: j.RailName, conn: conn, state: joined}
	if s.w.Rearm(); secure.Adopt(s.w.Transport, s.w.Loop, conn, f) != nil {
		return
	}
	b.pairs = append(b.pairs, make([]*pair, max(int(j.Pair)+1-len(b.pairs), 0))...)
	p := b.pairs[j.Pair]
	if p == nil {
		p = &pair{b: b}
		b.pairs[j.Pair] = p
	} else if p.flow != nil {
		b.lose(p.flow, errRedialed)
	}
	if b.closed {
		conn.Close()
		return
	}
	p.end, p.remote, p.theirs, p.name, p.flow, f.pair = b.ends[j.Port], remote, j.Device, j.RailName, f, p
	f.admit()
	f.put(b.hello(wire.Accept, j.RailName), nil)
}

// checkJoin returns why b, which may be nil, does not take a rail.
func (b *Bond) checkJoin(j *wire.Join) error {
	switch {
	case b == nil:
		return errors.New("it is for a connection that has ended")
	case !b.invite.Secret.Accepts(j.Proof, false, j.Word()) || int(j.Port) >= len(b.ends):
		return errno.Access.With("it was not invited")
	case int(j.Pair) < len(b.pairs) && b.pairs[j.Pair] != nil && j.Attempt <= b.pairs[j.Pair].name.Attempt:
		return errors.New("it has been overtaken, or is a repeat")
	}
	return nil
}

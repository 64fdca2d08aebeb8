package secure

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// The listener follows each handshake with one of these. Only so does a dialer learn
// that it was good enough, and both agree where in the stream the handshake ends.
const (
	admitted   = 0
	keyFollows = 1
)

var (
	errListenerHasNoKey    = errno.Access.With("this endpoint has an authorization key, and the listener has none")
	errListenerHasOtherKey = errno.Access.With("the listener has another authorization key")
)

// begin starts the handshake.
func (c *conn) begin() {
	c.stage, c.pipe.arrived.L = shaking, &c.pipe.mu
	l := c.loop
	c.pipe.wrote = func() {
		l.Post(func() {
			if c.stage == shaking && c.loop != nil {
				c.flush()
			}
		})
	}
	local, remote := c.Names()
	network := addressed{&c.pipe, tcpAddr(local), tcpAddr(remote)}
	go func() {
		session, err := c.shake(network)
		l.Post(func() { c.shaken(session, err) })
	}()
}

func tcpAddr(name string) net.Addr {
	addr, _ := netip.ParseAddrPort(name)
	return net.TCPAddrFromAddrPort(addr)
}

// shake makes the handshakes, all but the listener's last word. With both TLS and a key, the
// key's is made inside the other, so that it takes both to see or alter it. Its records then
// go on alone.
func (c *conn) shake(network net.Conn) (session *tls.Conn, err error) {
	g, under := c.guard, &struct{ net.Conn }{network}
	if config := g.tls; config != nil {
		if c.dialer && config.ServerName == "" {
			config = config.Clone()
			config.ServerName = c.host
		}
		session = c.side(network, config)
		switch err = session.Handshake(); {
		case err != nil:
		case g.key == nil:
			return session, c.hear(session, admitted)
		case c.dialer:
			err = c.hear(session, keyFollows)
		default:
			_, err = session.Write([]byte{keyFollows})
		}
		if err != nil {
			return nil, err
		}
		under.Conn = session
	}
	session = c.side(under, g.key.config)
	err = session.Handshake()
	if under.Conn = network; err == nil {
		err = c.hear(session, admitted)
	}
	if c.dialer && isAlert(err) {
		err = errListenerHasOtherKey
	}
	return session, err
}

func (c *conn) side(network net.Conn, config *tls.Config) *tls.Conn {
	if c.dialer {
		return tls.Client(network, config)
	}
	return tls.Server(network, config)
}

// hear has a dialer read the listener's word on a handshake.
func (c *conn) hear(session *tls.Conn, want byte) error {
	if !c.dialer {
		return nil
	}
	var word [1]byte
	switch _, err := io.ReadFull(session, word[:]); {
	case err != nil || word[0] == want:
		return err
	case want == keyFollows:
		return errListenerHasNoKey
	}
	return errno.Access.With(wire.NeedsKey.String())
}

// isAlert reports whether err is the peer's refusal.
func isAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

// shaken takes over from the goroutine.
func (c *conn) shaken(session *tls.Conn, err error) {
	if c.loop == nil {
		return
	}
	if c.pipe.wrote = nil; err == nil && !c.dialer {
		_, err = session.Write([]byte{admitted})
	}
	if c.flush(); err == nil {
		err = c.settle(session)
	}
	if err != nil {
		c.fail(err)
		return
	}
	if c.h.Writable(); c.loop != nil && c.stage == inRecords {
		c.read()
	}
}

// settle picks how c goes on.
func (c *conn) settle(session *tls.Conn) error {
	switch {
	case c.lost != nil:
		return c.lost
	case c.after == inRecords:
		c.session = session
	case c.pipe.in.Len() > 0:
		return errno.Protocol.With("bytes out of turn behind the handshake")
	}
	if sealer, ok := c.Conn.(transport.Sealer); ok {
		state := session.ConnectionState()
		secret, err := state.ExportKeyingMaterial("EXPERIMENTAL weft packets", nil, 32)
		if err != nil {
			return err
		}
		sealer.Seal(secret)
	}
	c.stage = c.after
	return nil
}

// fail reports the end of the stream, or why TLS will have no more of it.
func (c *conn) fail(err error) {
	_, ours := errors.AsType[errno.Code](err)
	switch {
	case c.lost != nil && (errors.Is(err, c.lost) || errors.Is(err, io.ErrUnexpectedEOF)):
		err = c.lost
	case ours, errors.Is(err, io.EOF):
	case c.stage == inRecords:
		err = errno.Protocol.Wrap(err)
	default:
		err = errno.Access.Wrap(fmt.Errorf("TLS handshake: %w", err))
	}
	c.h.Closed(err)
}

// unguarded handles a stream that begins with a hello in the clear. Nothing in that
// counts, but it tells what to say.
func (c *conn) unguarded(b []byte) {
	h, _, err := c.clear.Read(b)
	switch {
	case h == nil && err == nil:
		return
	case h == nil:
	case c.dialer:
		if err = h.CheckVersion(); err == nil && c.guard.tls == nil {
			err = errListenerHasNoKey
		} else if err == nil {
			err = errno.ConnRefused.With("this endpoint has TLS, and the listener has none")
		}
	default:
		reason := wire.WrongVersion
		if err = h.CheckVersion(); err == nil && c.guard.tls == nil {
			reason, err = wire.NeedsKey, errCallerHasNoKey
		} else if err == nil {
			reason, err = wire.NeedsTLS, errno.Access.With("the caller has no TLS")
		}
		c.Conn.Write(wire.AppendHello(nil, h.Refusal(reason, nil)), nil)
	}
	c.h.Closed(err)
}

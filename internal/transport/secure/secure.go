// Package secure guards connections with TLS, for an endpoint that has a TLS
// configuration, an authorization key, or both.
//
// Every guarded connection begins with a handshake, on a goroutine of its own since
// package tls must be able to block in it. What follows depends on the link:
//
//   - a stream carries TLS records, which whoever makes progress seals and opens;
//   - a [transport.Sealer] encrypts its own packets, with a secret from the handshake;
//   - shared memory and RDMA go on in the clear, since their bytes bypass the stream.
package secure

import (
	"crypto/tls"
	"net"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
)

// A Guard is what an endpoint asks of its peers. Nil asks nothing.
type Guard struct {
	tls *tls.Config // the user's, or nil
	key *key        // or nil
}

// NewGuard returns the guard for a configuration and a key, either of which may be nil.
func NewGuard(config *tls.Config, secret []byte) (g *Guard, err error) {
	if config == nil && secret == nil {
		return nil, nil
	}
	if g = (&Guard{tls: config}); secret != nil {
		g.key, err = newKey(secret)
	}
	return g, err
}

// Covers reports whether g asks all that other does.
func (g *Guard) Covers(other *Guard) bool {
	return other == nil || g != nil && (other.tls == nil || g.tls != nil) && (other.key == nil || g.key != nil && g.key.public.Equal(other.key.public))
}

// Answers reports whether g has what it takes to be dialed.
func (g *Guard) Answers() bool {
	return g == nil || g.tls == nil || len(g.tls.Certificates) > 0 || g.tls.GetCertificate != nil || g.tls.GetConfigForClient != nil
}

// Dial guards the connection that dial makes. Name is the address whose host a
// certificate must be for. The handler is told Writable when the handshake is over.
func (g *Guard) Dial(l *loop.Loop, name string, h transport.Handler, dial func(transport.Handler) (transport.Conn, error)) (transport.Conn, error) {
	if g == nil {
		return dial(h)
	}
	c := &conn{guard: g, loop: l, h: h, dialer: true}
	c.host, _, _ = net.SplitHostPort(name)
	inner, err := dial((*below)(c))
	if err != nil {
		return nil, err
	}
	c.setInner(inner)
	return c, nil
}

// Accept guards a connection that a listener has taken, passes it to accept, and
// returns the handler for the listener.
func (g *Guard) Accept(l *loop.Loop, inner transport.Conn, accept func(transport.Conn) transport.Handler) transport.Handler {
	if g == nil {
		return accept(inner)
	}
	c := &conn{guard: g, loop: l}
	c.setInner(inner)
	c.h = accept(c)
	return (*below)(c)
}

// Adopt is t.Adopt for a connection that may be guarded. T runs on l.
func Adopt(t transport.Transport, l *loop.Loop, link transport.Conn, h transport.Handler) error {
	c, ok := link.(*conn)
	if !ok {
		return t.Adopt(link, h)
	}
	c.loop, c.h = l, h
	return t.Adopt(c.Conn, (*below)(c))
}

// Inner returns the transport's own connection, for the sake of its optional interfaces.
func Inner(link transport.Conn) transport.Conn {
	if c, ok := link.(*conn); ok {
		return c.Conn
	}
	return link
}

// BeginsHandshake reports whether a stream that starts with b starts with TLS.
func BeginsHandshake(b byte) bool { return b == 22 }

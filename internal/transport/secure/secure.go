// Package secure puts TLS over the connections of a transport, for those
// endpoints whose configuration asks for it.
//
// A handshake has a goroutine of its own, since package tls must be able to block
// in it. From then on records are sealed and opened by whoever makes progress.
package secure

import (
	"crypto/tls"
	"net"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
)

// maxRecord is the most that TLS puts in one record.
const maxRecord = 16 << 10

type layer struct {
	transport.Transport
	loop *loop.Loop

	// Shared by all connections, and made for the first.
	opened, joined *[maxRecord]byte
}

// Over returns an opener of transports that are open's, but heed Config.TLS.
func Over(open transport.Opener) transport.Opener {
	return func(l *loop.Loop) transport.Transport { return &layer{Transport: open(l), loop: l} }
}

func (t *layer) Dial(name, local string, cfg *transport.Config, h transport.Handler) (transport.Conn, error) {
	config := cfg.TLS
	if config == nil {
		return t.Transport.Dial(name, local, cfg, h)
	}
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(name)
	}
	c := &conn{h: h}
	inner, err := t.Transport.Dial(name, local, cfg, (*below)(c))
	if err != nil {
		return nil, err
	}
	c.start(t, inner, tls.Client, config)
	return c, nil
}

func (t *layer) Adopt(link transport.Conn, h transport.Handler) error {
	c, ok := link.(*conn)
	if !ok {
		return t.Transport.Adopt(link, h)
	}
	c.attach(t)
	c.h = h
	return t.Transport.Adopt(c.Conn, (*below)(c))
}

func (t *layer) Bind(name string, cfg *transport.Config) (transport.Listener, error) {
	l, err := t.Transport.Bind(name, cfg)
	if err != nil || cfg.TLS == nil {
		return l, err
	}
	return &listener{l, t, cfg.TLS}, nil
}

type listener struct {
	transport.Listener
	t      *layer
	config *tls.Config
}

func (l *listener) Listen(accept func(transport.Conn) transport.Handler) error {
	return l.Listener.Listen(func(inner transport.Conn) transport.Handler {
		c := new(conn)
		c.start(l.t, inner, tls.Server, l.config)
		c.h = accept(c)
		return (*below)(c)
	})
}

package secure

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
)

const (
	// sealAhead is how much is encrypted for one write to the connection below.
	sealAhead = 4 * maxRecord
	// maxQueued bounds what a peer can make us hold: its handshake, or our replies.
	maxQueued = 1 << 20
)

// A conn is the connection that the engine sees.
type conn struct {
	transport.Conn // the one below

	t    *layer // nil when detached or closed
	h    transport.Handler
	tls  *tls.Conn
	pipe pipe

	open    bool  // the handshake is over
	blocked bool  // the connection below has refused some bytes
	lost    error // why it has ended
}

// below is a conn as the handler of the connection below.
type below conn

func (c *conn) attach(t *layer) {
	if c.t = t; t.opened == nil {
		t.opened, t.joined = new([maxRecord]byte), new([maxRecord]byte)
	}
}

func (c *conn) start(t *layer, inner transport.Conn, side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) {
	c.attach(t)
	c.Conn, c.pipe.arrived.L = inner, &c.pipe.mu
	c.pipe.wrote = func() {
		t.loop.Post(func() {
			if !c.open && c.t != nil {
				c.flush()
			}
		})
	}
	local, remote := inner.Names()
	c.tls = side(addressed{&c.pipe, tcpAddr(local), tcpAddr(remote)}, config)
	go func() {
		err := c.tls.Handshake()
		t.loop.Post(func() { c.shaken(err) })
	}()
}

func tcpAddr(name string) net.Addr {
	addr, _ := netip.ParseAddrPort(name)
	return net.TCPAddrFromAddrPort(addr)
}

func (c *conn) shaken(err error) {
	if c.t == nil {
		return
	}
	c.pipe.wrote = nil // the goroutine has gone
	if c.flush(); err != nil {
		c.fail(err)
		return
	}
	c.open = true
	if c.h.Writable(); c.t != nil {
		c.read()
	}
}

// fail reports the end of the stream, or why TLS will have no more of it.
func (c *conn) fail(err error) {
	switch {
	case c.lost != nil && (errors.Is(err, c.lost) || errors.Is(err, io.ErrUnexpectedEOF)):
		err = c.lost
	case errors.Is(err, io.EOF):
	case c.open && !isRefusal(err):
		err = errno.Protocol.Wrap(err)
	default:
		err = errno.Access.Wrap(fmt.Errorf("TLS handshake: %w", err))
	}
	c.h.Closed(err)
}

// isRefusal reports whether err is the peer's alert. In TLS 1.3 that is how a
// dialer learns, after its own handshake, that its certificate was not good enough.
func isRefusal(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

func (c *conn) flush() {
	if !c.blocked {
		c.blocked = !c.pipe.drain(c.Conn.Write)
	}
}

// read hands on all that can be decrypted.
func (c *conn) read() {
	for t := c.t; c.t == t; {
		window := c.h.Window()
		into := window
		if len(into) == 0 {
			into = t.opened[:]
		}
		n, err := c.tls.Read(into)
		if n > 0 && len(window) > 0 {
			c.h.Filled(n)
		} else if n > 0 {
			c.h.Receive(into[:n])
		}
		if err == nil || c.t != t {
			continue
		}
		if c.flush(); !errors.Is(err, os.ErrDeadlineExceeded) {
			c.fail(err)
		}
		return
	}
}

func (c *conn) Write(head, body []byte) int {
	total := len(head) + len(body)
	for sealed := 0; c.open && !c.blocked && len(head)+len(body) > 0; {
		// A header shares its record with the start of its payload.
		record := body[:min(len(body), maxRecord)]
		if len(head) > 0 {
			n := copy(c.t.joined[:], head)
			record, head = c.t.joined[:n+copy(c.t.joined[n:], body)], head[n:]
			body = body[len(record)-n:]
		} else {
			body = body[len(record):]
		}
		if _, err := c.tls.Write(record); err != nil {
			return 0 // after an alert, which reading reports
		}
		if sealed += len(record); sealed >= sealAhead || len(head)+len(body) == 0 {
			sealed = 0
			c.flush()
		}
	}
	return total - len(head) - len(body)
}

func (c *conn) Traits() transport.Traits {
	traits := c.Conn.Traits()
	traits.Encrypted = true
	return traits
}

func (c *conn) Detach() {
	c.t = nil
	c.Conn.Detach()
}

// Close sends no alert, since the engine has taken its own leave.
func (c *conn) Close() {
	c.t = nil
	c.pipe.end(net.ErrClosed)
	c.Conn.Close()
}

func (b *below) Receive(data []byte) {
	switch c := (*conn)(b); {
	case c.pipe.feed(data) > maxQueued+len(data):
		c.h.Closed(errno.Protocol.With("the peer sends more than TLS can take"))
	case c.open:
		c.read()
	}
}

func (*below) Window() []byte { return nil }
func (*below) Filled(int)     {}

func (b *below) Writable() {
	c := (*conn)(b)
	c.blocked = false
	if c.flush(); c.open && !c.blocked {
		c.h.Writable()
	}
}

// Closed lets TLS finish with what has arrived, which may say why.
func (b *below) Closed(err error) {
	c := (*conn)(b)
	c.lost, c.blocked = err, true
	c.Conn.Close()
	if c.pipe.end(err); c.open {
		c.read()
	}
}

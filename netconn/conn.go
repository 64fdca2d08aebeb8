package netconn

import (
	"cmp"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weft-fabric/weft"
)

// A Conn is the [net.Conn] that [Dial] and a listener's Accept return. Its
// methods may be called from several goroutines at once. It is not garbage
// collected before it is closed.
type Conn struct {
	endpoint
	local, remote net.Addr
	closed        atomic.Bool

	r reader
	w writer
}

// Read returns bytes as soon as there are any. After the last it returns [io.EOF]
// if the peer called Close or CloseWrite. If the peer died the error matches
// [syscall.ECONNRESET], and if it fell silent [syscall.ETIMEDOUT].
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.r.read(p)
	if err == io.EOF { //nolint:errorlint // only the end of the stream is bare
		return n, err
	}
	return n, c.opError("read", err)
}

// Write blocks while the peer has too much unread. Exactly the bytes that it
// counts are sent, also if a deadline ends it, and they are not mixed with those
// of other calls. Once it has returned without an error they arrive, even if this process exits.
func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.w.write(p)
	return n, c.opError("write", err)
}

// CloseWrite ends the stream to the peer, and leaves that from the peer open.
// Writes then fail with [syscall.EPIPE], including any that are blocked.
func (c *Conn) CloseWrite() error {
	if c.closed.Load() {
		return c.opError("close", net.ErrClosed)
	}
	c.w.finish(syscall.EPIPE)
	return c.opError("close", c.w.end())
}

// closeWithin is how long Close gives a peer to confirm, in case this process is about to exit.
const closeWithin = 10 * time.Millisecond

// Close fails all reads and writes with [net.ErrClosed]. As on a socket, what has been written
// and the end of the stream still go to the peer, and Close does not wait for one that is slow.
func (c *Conn) Close() error {
	if c.closed.Swap(true) {
		return c.opError("close", net.ErrClosed)
	}
	c.r.finish(net.ErrClosed)
	c.w.finish(net.ErrClosed)
	_ = c.w.end() // a peer that has gone is no failure of Close
	closeSoon(c)
	return nil
}

// closeSoon closes the endpoints of conns once their sends have ended. That outlasts it if a peer is slow.
func closeSoon(conns ...*Conn) {
	closed := make(chan struct{}, len(conns))
	for _, c := range conns {
		go func() {
			c.w.flush()
			_ = c.close()
			closed <- struct{}{}
		}()
	}
	late := time.After(closeWithin)
	for range conns {
		select {
		case <-closed:
		case <-late:
			return
		}
	}
}

// LocalAddr is like [Conn.RemoteAddr].
func (c *Conn) LocalAddr() net.Addr { return c.local }

// RemoteAddr returns the peer's address. Its network is the provider, and its
// text is "host:port" if it has an IP address.
func (c *Conn) RemoteAddr() net.Addr { return c.remote }

// SetDeadline sets both deadlines. The connection stays usable after one expires.
func (c *Conn) SetDeadline(t time.Time) error {
	return cmp.Or(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetReadDeadline implements [net.Conn].
func (c *Conn) SetReadDeadline(t time.Time) error { return c.setDeadline(&c.r.deadline, t) }

// SetWriteDeadline implements [net.Conn].
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.setDeadline(&c.w.deadline, t) }

func (c *Conn) setDeadline(d *deadline, t time.Time) error {
	if c.closed.Load() {
		return c.opError("set", net.ErrClosed)
	}
	d.set(t)
	return nil
}

// Stats returns a snapshot of the endpoint under c. While c is connected, its one
// peer tells the path in use.
func (c *Conn) Stats() weft.Stats { return c.ep.Stats() }

func (c *Conn) opError(op string, err error) error {
	if err == nil {
		return nil
	}
	return opError(op, c.local, c.remote, err)
}

//go:build !linux || portable

package tcp

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/transport"
)

const (
	maxBuffered = 256 << 10
	readSize    = 32 << 10
	// farewell bounds the writing of what is buffered at Close.
	farewell = time.Second
)

// A conn adapts a blocking socket with one goroutine for each direction.
type conn struct {
	ctx    context.Context // done once closed
	cancel context.CancelFunc

	mu            sync.Mutex // guards the rest; never held while the handler runs
	changed       sync.Cond
	t             *Transport // nil when detached or closed
	h             transport.Handler
	deliverToT    func()       // deliver, bound once to t
	sock          *net.TCPConn // nil until connected
	local, remote string
	in            []byte // read and not yet handled
	ended         error  // why reading stopped
	out           buffer.Queue
	writing       bool // the goroutine has bytes that come before those
	blocked       bool // the last Write was short
	paused        bool
	lastWrite     bool // CloseWrite was called
	broken        bool // writing failed
}

func newConn() *conn {
	c := new(conn)
	c.changed.L = &c.mu
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// update changes c under its lock, and lets both the goroutines and the
// handler see the result.
func (c *conn) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.changed.Broadcast()
	if t := c.t; t != nil && (c.writable() || !c.paused && (c.in != nil || c.ended != nil)) {
		t.loop.Post(c.deliverToT)
	}
}

func (c *conn) writable() bool {
	return c.blocked && c.sock != nil && !c.broken && c.out.Len() < maxBuffered
}

func (c *conn) attach(t *Transport, h transport.Handler) {
	c.update(func() { c.t, c.h, c.deliverToT = t, h, func() { c.deliver(t) } })
}

// deliver gives the handler one event, unless c has left t since it was posted.
func (c *conn) deliver(t *Transport) {
	c.mu.Lock()
	h, in, ended := c.h, c.in, c.ended
	switch {
	case c.t != t:
		c.mu.Unlock()
	case c.writable():
		c.blocked = false
		c.mu.Unlock()
		h.Writable()
		c.update(func() {})
	case !c.paused && in != nil:
		c.mu.Unlock()
		h.Receive(in)
		c.update(func() { c.in = nil })
	case !c.paused && ended != nil:
		c.mu.Unlock()
		h.Closed(ended)
	default:
		c.mu.Unlock()
	}
}

// run serves the outcome of a dial or accept until c is closed.
func (c *conn) run(sock *net.TCPConn, err error) {
	if err != nil {
		c.update(func() { c.ended = err })
		return
	}
	c.update(func() {
		c.sock, c.local, c.remote = sock, addrPort(sock.LocalAddr()).String(), addrPort(sock.RemoteAddr()).String()
	})
	go c.read()
	c.write()
	_ = sock.Close()
}

func (c *conn) read() {
	buf := make([]byte, readSize)
	for c.ctx.Err() == nil {
		n, err := c.sock.Read(buf)
		if n == 0 {
			c.update(func() { c.ended = err })
			return
		}
		c.update(func() { c.in = buf[:n] })
		c.mu.Lock()
		for c.in != nil && c.ctx.Err() == nil {
			c.changed.Wait()
		}
		c.mu.Unlock()
	}
}

func (c *conn) write() {
	for {
		c.mu.Lock()
		for c.writing = false; c.out.Len() == 0 && !c.lastWrite && c.ctx.Err() == nil; {
			c.changed.Wait()
		}
		c.mu.Unlock()
		var out buffer.Queue
		c.update(func() { out, c.out, c.writing = c.out, out, true })
		if out.Len() == 0 {
			_ = c.sock.CloseWrite()
			<-c.ctx.Done()
			return
		}
		if _, err := c.sock.Write(out.Bytes()); err != nil {
			c.update(func() { c.broken = true })
		}
		out.Reset()
	}
}

func (c *conn) Write(head, body []byte) (n int) {
	defer letWrite()
	c.update(func() {
		if c.sock != nil && !c.broken {
			idle := c.out.Len() == 0 && !c.writing
			for _, b := range [...][]byte{head, body} {
				b = b[:min(len(b), maxBuffered-c.out.Len())]
				c.out.Append(b)
				n += len(b)
			}
			if idle && n > 0 {
				c.out.Discard(writeNow(c.sock, c.out.Bytes()))
			}
		}
		c.blocked = n < len(head)+len(body)
	})
	return n
}

func (c *conn) Names() (local, remote string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.local, c.remote
}

// Answering leaves a silent peer to the keepalive that package net turns on.
// While c is paused no read can tell of the end, so the kernel is asked.
func (c *conn) Answering(time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	gone := c.broken
	if c.paused && !gone {
		if raw, err := c.sock.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { gone = hungUp(fd) })
		}
	}
	return !gone
}

func (c *conn) Pause(paused bool) { c.update(func() { c.paused = paused }) }
func (c *conn) CloseWrite()       { c.update(func() { c.lastWrite = true }) }
func (c *conn) Detach()           { c.attach(nil, nil) }

func (c *conn) Close() {
	c.update(func() {
		c.t, c.h = nil, nil
		if c.cancel(); c.sock != nil {
			_ = c.sock.SetWriteDeadline(time.Now().Add(farewell))
		}
	})
}

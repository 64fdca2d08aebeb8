//go:build !portable

package tcp

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
)

const (
	epollEvery = 16  // passes, while one connection has all the traffic
	crowdedFor = 256 // passes that ask epoll, after traffic on another
	aloneAfter = 64  // blind reads that bring something, before epoll is spared the socket
)

// A Transport is the set of sockets on one loop.
type Transport struct {
	loop *loop.Loop

	hot     *conn // the last to receive; reading it blind saves asking epoll first
	passes  uint
	crowded int

	// A socket that epoll watches makes each arrival a tenth slower. So hot is left
	// out while it is polled blind anyway.
	polled bool // from Disarm to Arm
	streak int
	alone  bool

	in  [32 << 10]byte // shared by all connections, so that idle ones hold no buffer
	out [2 << 10]byte
}

// Open is a [transport.Opener].
func Open(l *loop.Loop) transport.Transport { return &Transport{loop: l} }

// Poll implements [transport.Transport].
func (t *Transport) Poll() bool {
	t.passes++
	// In mid-payload, reading blind would fight the arriving packets for the socket's lock.
	c := t.hot
	if c == nil || t.crowded > 0 || c.blocked || len(c.h.Window()) >= minWindow {
		t.rejoin()
		t.crowded = max(t.crowded-1, 0)
		return t.loop.Poll()
	}
	if t.passes%epollEvery == 0 {
		return t.loop.Poll()
	}
	if !c.read() {
		return false
	}
	if t.streak++; t.streak >= aloneAfter && !t.alone && t.polled && t.hot == c && !c.blocked {
		t.alone = true
		t.loop.Unwatch(&c.watch)
	}
	return true
}

// rejoin puts the hot connection back under epoll's watch.
func (t *Transport) rejoin() {
	if t.streak = 0; t.alone {
		t.alone = false
		t.hot.relisten()
	}
}

// heat makes c, or none, the hot connection.
func (t *Transport) heat(c *conn) {
	t.rejoin()
	t.hot = c
}

// Arm implements [transport.Transport].
func (t *Transport) Arm() bool {
	t.polled = false
	t.rejoin()
	return true
}

// Disarm implements [transport.Transport].
func (t *Transport) Disarm() { t.polled = true }

// Adopt implements [transport.Transport].
func (t *Transport) Adopt(link transport.Conn, h transport.Handler) error {
	c, ok := link.(*conn)
	if !ok {
		link.Close()
		return errno.Invalid.With("the connection is of another provider")
	}
	c.t, c.h = t, h
	if err := c.listen(); err != nil {
		c.Close()
		return err
	}
	return nil
}

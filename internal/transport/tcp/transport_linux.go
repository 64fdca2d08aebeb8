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
)

// A Transport is the set of sockets on one loop.
type Transport struct {
	loop *loop.Loop

	hot     *conn // the last to receive; reading it blind saves asking epoll first
	passes  uint
	crowded int

	in  [32 << 10]byte // shared by all connections, so that idle ones hold no buffer
	out [2 << 10]byte
}

// Open is a [transport.Opener].
func Open(l *loop.Loop) transport.Transport { return &Transport{loop: l} }

// Poll implements [transport.Transport].
func (t *Transport) Poll() bool {
	t.passes++
	// In mid-payload, reading blind would fight the arriving packets for the socket's lock.
	if c := t.hot; c != nil && t.crowded == 0 && !c.blocked && len(c.h.Window()) < minWindow && t.passes%epollEvery != 0 {
		return c.read()
	}
	t.crowded = max(t.crowded-1, 0)
	return t.loop.Poll()
}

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

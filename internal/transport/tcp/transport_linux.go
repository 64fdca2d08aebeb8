//go:build !portable

package tcp

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/busypoll"
)

// A Transport is the set of sockets on one loop.
type Transport struct {
	busypoll.Poller
	loop *loop.Loop

	in     [33 << 10]byte // shared by all connections, so that idle ones hold no buffer
	out    [2 << 10]byte
	pieces sys.Pieces

	cleanSegments int // see cleanRun
}

// Open is a [transport.Opener].
func Open(l *loop.Loop) transport.Transport { return &Transport{Poller: busypoll.On(l), loop: l} }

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

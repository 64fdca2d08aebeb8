package engine

import (
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/transport"
)

// A stall is how a C peer is slowed, since it knows no credit: the connection
// is not read past a message for which there is neither a receive nor room.
type stall struct {
	stalled *inbound
	paused  bool
	stash   buffer.Queue // what had been read beyond that point
}

func (c *conn) socket() transport.Socket {
	s, _ := c.link.(transport.Socket) // C has no TLS
	return s
}

func (c *conn) pause(rest []byte) {
	c.stash.Append(rest)
	c.ep.budget.starved.Add(&c.inStarved, c)
	if !c.paused {
		c.paused = true
		c.socket().Pause(true)
	}
}

// unstall lets reading go on if m was in the way.
func (c *conn) unstall(m *inbound) {
	if c.stalled == m {
		c.stalled = nil
		c.touch()
	}
}

func (c *conn) resume() {
	if m := c.stalled; m != nil {
		if !c.hasRoom(m.want) {
			c.pause(nil)
			return
		}
		m.allocate()
		c.stalled = nil
	}
	c.ep.budget.starved.Drop(&c.inStarved)
	stash := c.stash
	c.stash = buffer.Queue{}
	c.heard = true
	c.parse(stash.Bytes())
	stash.Reset()
	if c.stalled == nil && c.state != closed {
		c.paused = false
		c.socket().Pause(false)
	}
}

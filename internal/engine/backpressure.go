package engine

import (
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/wire"
)

// A peer that knows no credit is slowed by its link: that is not read past a message
// for which there is neither a receive nor room.

func (c *conn) pause(rest []byte) {
	if !c.Link.IsPaused() {
		c.waiveAcks()
	}
	c.Link.Pause(rest)
	c.Credit.AwaitRoom(true)
}

// waiveAcks is for the sends that wait for an acknowledgement which their callers have not asked for. That is
// behind a message which they may only receive afterwards, so they end once they are written.
func (c *conn) waiveAcks() {
	unasked := func(o *op) bool { return o != nil && o.flags&(Send|request.Acks) == Send && !o.serving }
	staged := false
	for o := range c.waiting.All {
		switch {
		case !unasked(o):
		case o.end <= c.Link.Written:
			c.stopSending(o)
		default:
			// It still takes its acknowledgement, which may come while it is staged.
			c.unlink(o)
			c.stage(o)
			staged = true
		}
	}
	if staged {
		c.Ledger.Sort() // they are behind injects that may be later in the stream
	}
	if unasked(c.current) {
		c.stopSending(c.current)
	}
}

// discards reports whether the message whose header is f, and that has no receive, is to be skipped.
// A pause would keep an endpoint that is closing from the peer's confirmation.
func (c *conn) discards(f *wire.Frame) bool {
	if c.ep.peers.Phase() != session.Closing || !c.Link.Lacks(link.Credit) {
		return false
	}
	if f.Kind == wire.Offer {
		c.Emit(&wire.Frame{Kind: wire.Done, ID: f.ID})
	}
	return true
}

// unstall lets reading go on if m was in the way.
func (c *conn) unstall(m *inbound) {
	if c.stalled == m {
		c.stalled = nil
		c.Schedule()
	}
}

func (c *conn) resume() {
	if m := c.stalled; m != nil {
		if !c.Credit.HasRoom(m.want) {
			c.pause(nil)
			return
		}
		m.allocate()
		c.stalled = nil
	}
	c.Credit.AwaitRoom(false)
	c.Heard = true
	c.Link.Resume(func(b []byte) bool {
		for len(b) > 0 {
			b = c.parse(b)
		}
		return c.stalled == nil && !c.IsClosed()
	})
}

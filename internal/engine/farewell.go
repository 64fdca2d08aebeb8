package engine

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// A farewell is a connection's way out once its endpoint has shut down.
type farewell struct {
	leaving    bool   // say Bye once drained
	standing   bool   // it would have, but for a claimed message
	lastWord   uint64 // where in the stream the Bye would have been
	inDraining list.Node[conn]
}

// takeLeave says Bye on c, which is idle, unless a claimed message still needs it.
func (c *conn) takeLeave() {
	for m := range c.arriving.All {
		if m.claimed && m.offer && c.ep.phase == shutDown {
			c.standBy()
			return
		}
	}
	c.emit(&wire.Frame{Kind: wire.Bye, ID: c.link.Read})
	c.setStanding(false)
	for m := range c.arriving.All {
		if m.undecided {
			m.abandon(errLeftOurselves)
		}
	}
}

// standBy lets Shutdown return once the peer has confirmed all that it would have by closing.
func (c *conn) standBy() {
	if c.lastWord == 0 {
		c.lastWord = c.link.End()
		c.ledger.Want(c.lastWord)
	}
	if c.ledger.Has(c.lastWord) || c.link.Lacks(link.Receipts) && c.link.Queued() == 0 {
		c.setStanding(true)
		c.ep.checkDrained()
	}
}

func (c *conn) setStanding(on bool) {
	switch {
	case on && !c.standing:
		c.ep.standing++
	case !on && c.standing:
		c.ep.standing--
	}
	c.standing = on
}

// hangUp ends the stream, all of which has been written.
func (c *conn) hangUp() {
	if c.link.Traits.Durable && c.ep.phase == closing {
		c.end(errno.Shutdown)
		return
	}
	// It reads on until the peer closes. Closing first could reset the
	// connection, and destroy what the peer has yet to read.
	c.link.HangUp()
}

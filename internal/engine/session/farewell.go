package session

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
	inDraining list.Node[Conn]
}

// IsLeaving reports whether the handler is to call SayBye or StandBy once it is idle.
func (c *Conn) IsLeaving() bool { return c.leaving }

// SayBye ends the frames of c.
func (c *Conn) SayBye() {
	c.Emit(&wire.Frame{Kind: wire.Bye, ID: c.Link.Read})
	c.setStanding(false)
}

// StandBy is for a connection that a claimed message still needs. It counts as drained
// once the peer has confirmed all that it would have by closing.
func (c *Conn) StandBy() {
	if c.lastWord == 0 {
		c.lastWord = c.Link.End()
		c.Ledger.Want(c.lastWord)
	}
	if c.Ledger.Has(c.lastWord) || c.Link.Lacks(link.Receipts) && c.Link.Queued() == 0 {
		c.setStanding(true)
		c.set.checkDrained()
	}
}

func (c *Conn) setStanding(on bool) {
	switch {
	case on && !c.standing:
		c.set.standing++
	case !on && c.standing:
		c.set.standing--
	}
	c.standing = on
}

// HangUp ends the stream, all of which has been written.
func (c *Conn) HangUp() {
	if c.Link.Traits.Durable && c.set.phase == Closing {
		c.End(errno.Shutdown)
		return
	}
	// It reads on until the peer closes. Closing first could reset the
	// connection, and destroy what the peer has yet to read.
	c.Link.HangUp()
}

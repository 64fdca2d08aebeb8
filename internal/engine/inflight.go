package engine

import (
	"github.com/weft-fabric/weft/internal/engine/receipt"
	"github.com/weft-fabric/weft/internal/link"
)

// A send that the link has all of is in its connection's ledger. It needs an op only if
// a caller waits for it, or if it had one before. With hasOp, its context is that op's id.

// stage has the loose send o succeed once the link has written up to its end.
func (c *conn) stage(o *op) {
	o.stage, o.conn = staged, c
	c.Watch()
	c.Ledger.Follow(o.end, o.flags|hasOp, o.id, 0, 0)
}

// Succeed implements [receipt.Conn].
func (c *conn) Succeed(s *receipt.Send) {
	if c.fences > 0 {
		c.Schedule()
	}
	if s.Flags&hasOp != 0 {
		if o := c.opOf(s); o != nil {
			o.sent()
		}
		return
	}
	e := c.ep
	if s.Flags&Report != 0 && e.tx.Sink != nil {
		e.tx.Sink.Prepare()
		describeSend(e.tx.Sink.Next(), s.Flags, s.Context, s.Tag, s.Len)
	}
	if e.tx.Give(); e.counted&Send != 0 {
		e.count(Send, s.Len, false)
	}
}

// opOf returns the op of such a send, and makes that if need be. It is nil if its caller has given up.
func (c *conn) opOf(s *receipt.Send) *op {
	if s.Flags&hasOp == 0 {
		o := c.ep.newOp(s.Flags, s.Context)
		o.stage, o.conn, o.tag = staged, c, s.Tag
		return o
	}
	if o, _ := c.w.ops.Find(s.Context); o != nil && o.stage == staged {
		return o
	}
	return nil
}

// needsAck reports whether the send o is to ask for Done in place of a receipt.
func (c *conn) needsAck(o *op) bool {
	if c.Link.Lacks(link.Receipts) {
		// That C's kernel has a message is not enough: C drops all that it has yet to read once a write to us fails.
		return o.flags&Inject == 0 && !c.Link.IsPaused()
	}
	// A Ping behind a long one would take a write of its own.
	return o.buf.Len > link.CopyLimit && c.Link.Keeper == nil && c.Ledger.Needs(o.flags)
}

package engine

import "github.com/weft-fabric/weft/internal/list"

// A sendRecord is a send that the link has all of, and that is yet to be written or confirmed. It can
// no longer be canceled, so it needs an op only if a caller waits for it, or if it had one before.
type sendRecord struct {
	end          uint64 // in the stream
	flags        Flags  // with hasOp, the context is an op's id
	context, tag uint64
	len          int
}

// stage has the loose send o succeed once the link has written up to its end.
func (c *conn) stage(o *op) {
	o.stage, o.conn = staged, c
	c.follow(sendRecord{end: o.end, flags: o.flags | hasOp, context: o.id})
}

// follow takes up a send, which may have been written already.
func (c *conn) follow(r sendRecord) {
	if c.watch(); r.end <= c.link.Written {
		c.wrote(&r)
		return
	}
	if c.asksReceipt(r.flags) {
		c.wanted = r.end
	}
	c.staged.Push(r)
}

// wrote takes a send that has all been written.
func (c *conn) wrote(r *sendRecord) {
	if c.needsReceipt(r.flags) {
		c.confirming.Push(*r)
	} else {
		c.succeed(r)
	}
}

// confirm ends the sends within the first n bytes of the stream.
func (c *conn) confirm(n uint64) {
	for c.confirming.Len() > 0 && c.confirming.At(0).end <= n {
		r := c.confirming.Pop()
		if c.succeed(&r); c.fences > 0 {
			c.Schedule()
		}
	}
}

func (c *conn) succeed(r *sendRecord) {
	if r.flags&hasOp != 0 {
		if o := c.opOf(r); o != nil {
			o.sent()
		}
		return
	}
	e := c.ep
	if r.flags&Report != 0 && e.tx.sink != nil {
		entry := e.tx.sink.Push()
		entry.Context, entry.Flags, entry.Len, entry.Tag = r.context, r.flags&(kindFlags|Send), r.len, r.tag
	}
	e.tx.give()
	e.count(r.flags, false)
}

// opOf returns the op of a record, and makes that if need be. It is nil if its caller has given up.
func (c *conn) opOf(r *sendRecord) *op {
	if r.flags&hasOp == 0 {
		o := c.ep.newOp(r.flags, r.context)
		o.stage, o.conn, o.tag = staged, c, r.tag
		return o
	}
	if o, _ := c.w.ops.Find(r.context); o != nil && o.stage == staged {
		return o
	}
	return nil
}

// failRecords fails the sends in q.
func (c *conn) failRecords(q *list.FIFO[sendRecord], err error) {
	for q.Len() > 0 {
		r := q.Pop()
		if o := c.opOf(&r); o != nil {
			c.failSend(o, err)
		}
	}
}

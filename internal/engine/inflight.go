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
	c.follow(o.end, o.flags|hasOp, o.id, 0, 0)
}

// follow takes up a send, which may have been written already.
func (c *conn) follow(end uint64, flags Flags, context, tag uint64, size int) {
	q := &c.staged
	if c.needsReceipt(flags) {
		if q = &c.confirming; end > c.link.Written && c.asksReceipt(flags) {
			c.wanted = end
		}
	}
	r := q.Add()
	r.end, r.flags, r.context, r.tag, r.len = end, flags, context, tag, size
	if c.watch(); end <= c.link.Written {
		c.wrote()
	}
}

// wrote ends the staged sends that have all been written.
func (c *conn) wrote() { c.succeedWithin(&c.staged, c.link.Written) }

// confirm ends the sends within the first n bytes of the stream.
func (c *conn) confirm(n uint64) {
	if c.succeedWithin(&c.confirming, n) && c.fences > 0 {
		c.Schedule()
	}
}

// succeedWithin reports whether q had any.
func (c *conn) succeedWithin(q *list.FIFO[sendRecord], n uint64) (some bool) {
	for ; q.Len() > 0 && q.At(0).end <= n; some = true {
		r, e := q.At(0), c.ep
		if q.Skip(); r.flags&hasOp != 0 {
			if o := c.opOf(r); o != nil {
				o.sent()
			}
			continue
		}
		if r.flags&Report != 0 && e.tx.Sink != nil {
			e.tx.Sink.Prepare()
			describeSend(e.tx.Sink.Next(), r.flags, r.context, r.tag, r.len)
		}
		if e.tx.Give(); e.counted&Send != 0 {
			e.count(Send, r.len, false)
		}
	}
	return some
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

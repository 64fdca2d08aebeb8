package engine

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// copyLimit is the longest payload that is copied so as to share a write.
	copyLimit = 8 << 10
	// batchLimit is how much is gathered for one write.
	batchLimit = 32 << 10
	// passLimit is how much one connection moves before others get a turn.
	passLimit = 1 << 20
	// bulkQuantum is how much of one large message goes before the next gets a turn.
	bulkQuantum = 4 << 20
)

// header encodes f. The result is valid until the next call on this worker.
func (c *conn) header(f *wire.Frame) []byte {
	if c.compat != nil {
		return c.compat.Append(c.w.head[:0], f)
	}
	return wire.Append(c.w.head[:0], f)
}

// emit sends a frame without payload ahead of all messages not yet begun.
func (c *conn) emit(f *wire.Frame) {
	switch {
	case c.mute:
		return
	case c.current != nil:
		c.control.Append(c.header(f))
	default:
		c.out.Append(c.header(f))
	}
	c.touch()
}

// Writable implements [transport.Handler].
func (c *conn) Writable() {
	c.blocked = false
	c.touch()
}

func (c *conn) block() {
	c.blocked = true
	c.w.armed = false
	c.watch()
}

// pump writes until there is nothing more, the link is full, or c has had its turn.
func (c *conn) pump() {
	if c.state == closed || c.link == nil {
		return
	}
	c.w.held.Drop(&c.inHeld)
	for start := c.written; !c.blocked; {
		if c.current == nil && c.state == open && !c.mute {
			c.compose()
		}
		head, body := c.out.Bytes(), []byte(nil)
		if o := c.current; o != nil {
			body = o.buf.span(c.at, o.framed)
		}
		if len(head)+len(body) == 0 {
			if c.leaving && c.mute {
				c.hangUp()
			}
			return
		}
		if c.written-start >= passLimit {
			c.w.backlog.Add(&c.inBacklog, c)
			return
		}
		n := c.link.Write(head, body)
		if n < len(head)+len(body) {
			c.block()
		}
		c.advance(n)
	}
}

// advance accounts for n bytes written.
func (c *conn) advance(n int) {
	c.written += uint64(n)
	copied := min(n, c.out.Len())
	c.out.Discard(copied)
	for o := c.staged.First(); o != nil && o.end <= c.written; o = c.staged.First() {
		c.staged.Pop()
		o.sent()
	}
	if o := c.current; o != nil {
		if c.at += n - copied; c.at == o.framed {
			o.stage, c.current = loose, nil
			c.settle(o)
			c.releaseControl()
		}
	}
}

func (c *conn) releaseControl() {
	c.out.Append(c.control.Bytes())
	c.control.Reset()
}

// compose adds frames to out, and may make one op current.
func (c *conn) compose() {
	if c.out.Len() >= batchLimit {
		return
	}
	if c.needy {
		c.grant()
	}
	// Chunks and new messages take turns, so that neither starves the other.
	if !c.bulkTurn || c.bulk.Empty() {
		c.bulkTurn = true
		for c.current == nil && c.out.Len() < batchLimit && !c.queued.Empty() && c.credit.Headers > 0 {
			c.begin(c.queued.First())
		}
	}
	if c.current == nil && !c.bulk.Empty() {
		c.bulkTurn = false
		o := c.bulk.First()
		c.unlink(o)
		c.frameOut(o, &wire.Frame{Kind: wire.Data, ID: o.reply, Size: min(o.limit-o.framed, c.w.traits.Chunk)})
	}
	if c.leaving && c.idle() {
		c.emit(&wire.Frame{Kind: wire.Bye})
		c.mute = true
	}
}

// begin sends the first frame of o: all of it, or an offer.
func (c *conn) begin(o *op) {
	if c.takes&o.flags == 0 {
		c.failSend(o, errno.NotSupported.With("it does not receive this kind of message"))
		return
	}
	c.unlink(o)
	size, eager := o.buf.len, c.w.traits.Eager
	f := wire.Frame{Kind: wire.Message, Flags: wireFlags(o.flags), Size: size, Tag: o.recv.Tag, Data: o.data, ID: o.id}
	if c.compat == nil && (size > eager || wire.Cost(size) > c.credit.Bytes) {
		f.Kind, f.Size, f.Length = wire.Offer, 0, size
		o.offered, o.wantClear = true, true
		switch {
		case size <= eager:
			f.Flags |= wire.Short
		case c.lend(o, &f):
		case !c.waiting.Empty() || !c.bulk.Empty():
			// Other transfers fill the time until the receiver answers.
		case c.credit.Bytes < eager:
			f.Flags |= wire.Short
		default:
			f.Size = eager
		}
	}
	o.wantDone, o.limit = o.flags&ackFlags != 0, f.Size
	c.pay(f.Size)
	c.frameOut(o, &f)
}

// frameOut sends f with the next bytes of o as its payload.
func (c *conn) frameOut(o *op, f *wire.Frame) {
	c.out.Append(c.header(f))
	c.at = o.framed
	if o.framed += f.Size; f.Size > copyLimit {
		o.stage, c.current = writing, o
		return
	}
	c.copyOut(o)
	c.settle(o)
}

// copyOut takes the rest of o's frame out of the user's buffer.
func (c *conn) copyOut(o *op) {
	for c.at < o.framed {
		b := o.buf.span(c.at, o.framed)
		c.out.Append(b)
		c.at += len(b)
	}
}

// settle decides what is next for the loose send o, between two of its frames.
func (c *conn) settle(o *op) {
	switch {
	case o.framed < o.limit && o.framed%bulkQuantum >= c.w.traits.Chunk:
		o.stage = bulk
		c.bulk.PushFront(&o.node, o)
	case o.framed < o.limit:
		c.place(o, bulk)
	case o.wantClear || o.wantDone:
		c.place(o, waiting)
	case c.out.Len() > 0:
		c.stage(o)
	default:
		o.sent()
	}
}

// stage has o succeed once all that is in out has been written.
func (c *conn) stage(o *op) {
	o.end = c.written + uint64(c.out.Len())
	c.place(o, staged)
}

// sent ends the send o in success.
func (o *op) sent() {
	if entry := o.entry(false); entry != nil {
		entry.Len, entry.Tag = o.buf.len, o.recv.Tag
	}
	o.finish()
}

// answered handles the receiver's Clear or Done.
func (c *conn) answered(f *wire.Frame) error {
	o, issued := c.w.ops.find(f.ID)
	switch {
	case o == nil && issued, o != nil && o.done:
		return nil // canceled since
	case o == nil || o.conn != c || !o.wantClear && !o.wantDone && !o.offered:
		return errno.Protocol.With("an answer to nothing that was sent")
	case f.Kind == wire.Done:
		o.wantClear, o.wantDone, o.limit = false, false, o.framed
		if o.stage == waiting || o.stage == bulk {
			c.unlink(o)
			o.sent()
		}
		return nil
	case !o.wantClear || f.Offset < o.framed || f.Offset >= f.Length || f.Length > o.buf.len ||
		o.stage == writing && f.Offset != o.framed:
		return errno.Protocol.With("a request for bytes that were not offered")
	}
	o.wantClear, o.reply, o.framed, o.limit = false, f.Reply, f.Offset, f.Length
	if o.stage == waiting {
		c.unlink(o)
		c.place(o, bulk)
		c.touch()
	}
	return nil
}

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
	// Where a write is a system call, sends that are made back to back go by these two.
	costlyCopy, costlyBatch = 48 << 10, 120 << 10
	// padLimit is the longest payload whose header is not padded. AMD's Zen 3 copies ten
	// times slower to a place 1 to 31 bytes further into its page than the source, which
	// is where a bare header puts an aligned payload in the kernel's fresh buffer.
	padLimit = 32 << 10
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
	f.Padded = f.Size > padLimit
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
	if c.blocked = false; c.state == dialing && !c.hasAsked {
		c.request()
	}
	c.touch()
}

func (c *conn) block() {
	if c.blocked = true; c.state == open {
		c.traffic.LinkStalls++
	}
	c.w.armed = false
	c.watch()
}

// pump writes until there is nothing more, the link is full, or c has had its turn.
func (c *conn) pump() {
	if c.state == closed || c.link == nil {
		return
	}
	c.stopHolding()
	c.publish()
	c.askLink()
	for start := c.written; !c.blocked; {
		if c.current == nil && c.state == open && !c.mute {
			c.compose()
			c.appendReceipts()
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
		c.wrote(o)
	}
	if o := c.current; o != nil {
		if c.at += n - copied; c.at == o.framed {
			o.stage, c.current = loose, nil
			c.settle(o)
			c.releaseControl()
		}
	}
	c.askLink()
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
		for c.current == nil && c.out.Len() < batchLimit {
			o := c.next()
			if o == nil {
				break
			}
			c.begin(o)
		}
	}
	if c.current == nil && !c.bulk.Empty() {
		c.bulkTurn = false
		o := c.bulk.First()
		c.unlink(o)
		c.frameOut(o, &wire.Frame{Kind: wire.Data, ID: o.reply, Size: min(o.limit-o.framed, c.traits.Chunk)})
	}
	if c.leaving {
		c.revokeAll()
	}
	if c.leaving && c.idle() {
		c.takeLeave()
	}
}

// begin sends the first frame of o: all of it, or an offer.
func (c *conn) begin(o *op) {
	if !o.serving && o.flags&serviceFlags&^c.takes != 0 {
		c.failSend(o, errno.NotSupported.With("its endpoint lacks the capability"))
		return
	}
	if o.lane == byDevice {
		c.beginDirect(o)
		return
	}
	f := wire.Frame{Kind: wire.Message, Flags: wireFlags(o.flags), Size: o.buf.len, Tag: o.tag, Data: o.data, ID: o.id}
	allowance := c.traits.Eager
	switch o.stage {
	case answering:
		f.Flags, f.Tag = wire.Answer, o.remote.requester
	case accessing:
		// Every access is answered, since that is how its failure is told.
		f.Flags, f.Access = f.Flags&^wire.WantAck|wire.Remote, &o.remote.Access
		if o.wantAnswer = o.flags&Read != 0; !o.wantAnswer {
			f.Flags |= wire.WantAck
		}
	default:
		if allowance = min(allowance, max(c.credit.Bytes, wire.FreeBytes)); c.offersOnly {
			allowance = -1
		}
		if f.Size > copyLimit && c.keeper == nil && c.needsReceipt(o.flags) {
			f.Flags |= wire.WantAck // a Ping behind it would take a write of its own
		}
	}
	if c.compat == nil && f.Size > allowance {
		c.offer(o, &f, allowance)
	}
	if o.stage == queued {
		c.pay(f.Size)
	}
	if c.unlink(o); !o.serving {
		c.began(o)
	}
	o.wantDone, o.limit = f.Flags&wire.WantAck != 0, f.Size
	c.frameOut(o, &f)
}

// offer turns f into an offer, since only allowance bytes of it may go unasked.
func (c *conn) offer(o *op, f *wire.Frame, allowance int) {
	f.Kind, f.Size, f.Length = wire.Offer, 0, f.Size
	o.offered, o.wantClear = true, true
	switch eager := c.traits.Eager; {
	case f.Length <= eager:
		f.Flags |= wire.Short
	case c.lend(o, f):
	case !c.waiting.Empty() || !c.bulk.Empty():
		// Other transfers fill the time until the receiver answers.
	case allowance < eager:
		f.Flags |= wire.Short
	default:
		f.Size = eager
	}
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
	case o.framed < o.limit && o.framed%bulkQuantum >= c.traits.Chunk:
		o.stage = bulk
		c.bulk.PushFront(&o.node, o)
	case o.framed < o.limit:
		c.place(o, bulk)
	case o.wantClear || o.wantDone || o.wantAnswer:
		c.place(o, waiting)
	case c.out.Len() > 0:
		c.stage(o)
	default:
		o.end = c.written
		c.wrote(o)
	}
}

// stage has o succeed once all that is in out has been written.
func (c *conn) stage(o *op) {
	if o.end = c.written + uint64(c.out.Len()); c.asksReceipt(o.flags) {
		c.wanted = o.end
	}
	c.place(o, staged)
}

// sent ends the send or access o, in success unless it has been refused.
func (o *op) sent() {
	if o.failure != nil {
		o.fail(o.failure)
		return
	}
	if entry := o.entry(false); entry != nil {
		entry.Len, entry.Tag = o.buf.len, o.tag
	}
	o.ep.count(o.flags, false)
	o.finish()
}

// asked returns the op that the peer refers to, or nil if it has been canceled since.
func (c *conn) asked(id uint64) (*op, error) {
	o, issued := c.w.ops.find(id)
	switch {
	case o == nil && issued, o != nil && o.done:
		return nil, nil
	case o == nil || o.conn != c || o.stage < writing || o.stage > bulk:
		return nil, errno.Protocol.With("an answer to nothing that was sent")
	}
	return o, nil
}

// stopSending ends o as soon as no frame of it is being written.
func (c *conn) stopSending(o *op) {
	o.wantClear, o.wantDone, o.wantAnswer, o.limit = false, false, false, o.framed
	if o.stage == waiting || o.stage == bulk {
		c.unlink(o)
		o.sent()
	}
}

// answered handles the receiver's Clear or Done.
func (c *conn) answered(f *wire.Frame) error {
	o, err := c.asked(f.ID)
	switch {
	case o == nil:
		return err
	case f.Kind == wire.Done && (o.wantDone || o.offered), o.recalling():
		if o.lent && o.wantClear && o.failure == nil {
			c.traffic.SentBytes += uint64(o.buf.len)
		}
		c.stopSending(o)
		return nil
	case !o.wantClear || f.Offset < o.framed || f.Offset >= f.Length || f.Length > o.buf.len ||
		o.stage == writing && f.Offset != o.framed:
		return errno.Protocol.With("an answer that does not fit what was sent")
	}
	o.unpin()
	c.traffic.SentBytes += uint64(f.Offset - o.framed) // what the receiver has pulled
	o.wantClear, o.reply, o.framed, o.limit = false, f.Reply, f.Offset, f.Length
	if o.stage == waiting {
		c.unlink(o)
		c.place(o, bulk)
		c.touch()
	}
	return nil
}

package engine

import (
	"github.com/weft-fabric/weft/internal/arena"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/index"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// eagerLimit returns the longest that o can be to go unasked.
func (c *conn) eagerLimit(o *op) int {
	t := &c.Link.Traits
	if o.buf.Len > t.Eager && o.buf.Len <= t.Unmapped && o.flags&Send != 0 && o.buf.Device == nil && arena.Find(o.buf.First) == nil {
		return t.Unmapped
	}
	return t.Eager
}

// offer turns f into an offer, of which at most allowance bytes go unasked.
func (c *conn) offer(o *op, f *wire.Frame, allowance int) {
	f.Kind, f.Size, f.Length = wire.Offer, 0, f.Size
	o.offered, o.wantClear = true, true
	switch eager := c.eagerLimit(o); {
	case o.flags&MatchComplete != 0 && o.stage == queued:
		// The receiver answers an offer with nothing in it only once that has matched.
		if f.Length > eager {
			c.export(o, f)
		}
	case f.Length <= eager:
		f.Flags |= wire.Short
	case c.export(o, f):
	case !c.waiting.Empty() || !c.bulk.Empty():
		// Other transfers fill the time until the receiver answers.
	case allowance < eager:
		f.Flags |= wire.Short
	default:
		f.Size = eager
	}
}

// asked returns the op that the peer refers to, or nil if it has been canceled or taken over since.
func (c *conn) asked(id uint64) (*op, error) {
	o, issued := c.w.ops.Find(id)
	switch {
	case o == nil && issued, o != nil && (o.wait.Done || o.conn == c && o.lane == byProcessor):
		return nil, nil
	case o == nil || o.conn != c || o.stage < writing || o.stage > bulk:
		return nil, errno.Protocol.With("an answer to nothing that was sent")
	case o.order >= c.unsettled:
		c.unsettled = 0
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
		if o.exported && o.wantClear && o.failure == nil {
			c.Traffic.SentBytes += uint64(o.buf.Len)
			c.noteDirect(&o.buf, o.pin)
		}
		c.stopSending(o)
		return nil
	case !o.wantClear || f.Offset < o.framed || f.Offset >= f.Length || f.Length > o.buf.Len ||
		o.stage == writing && f.Offset != o.framed:
		return errno.Protocol.With("an answer that does not fit what was sent")
	}
	o.unpin()
	c.Traffic.SentBytes += uint64(f.Offset - o.framed) // what the receiver has pulled
	o.wantClear, o.reply, o.framed, o.limit = false, f.Reply, f.Offset, f.Length
	if o.buf.Device != nil && o.stage == waiting {
		o.buf.Device.Prefetch(o.framed, o.limit)
	}
	if o.stage == waiting {
		c.unlink(o)
		c.place(o, bulk)
		c.Schedule()
	}
	return nil
}

// moreData handles the header of a chunk.
func (c *conn) moreData(f *wire.Frame) error {
	m, issued := c.w.messages.Find(f.ID)
	if m == nil && !issued || m != nil && (m.conn != c || m.whole || !m.cleared || f.Size > m.want-m.got) {
		return errno.Protocol.With("data that was not asked for")
	}
	c.expect(m) // if that is nil, its receive was canceled since
	return nil
}

func (c *conn) offerHash(id uint64) index.Hash { return index.Of(sys.Address(c), id) }

// withdrawn handles the sender's Abort.
func (c *conn) withdrawn(id uint64) {
	for m := range c.w.messages.Listed(c.offerHash(id)) {
		if m.conn == c && m.sender == id && !m.whole {
			recalled := m.exported && c.Link.Device != nil
			if m.abandon(errno.ConnAborted.With("the sender canceled")); recalled {
				c.Emit(&wire.Frame{Kind: wire.Done, ID: id})
			}
			return
		}
	}
}

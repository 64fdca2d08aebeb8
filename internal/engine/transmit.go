package engine

import (
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// passLimit is how much one connection moves before others get a turn.
	passLimit = 1 << 20
	// bulkQuantum is how much of one large message goes before the next gets a turn.
	bulkQuantum = 4 << 20
)

// blocked follows a write that was short.
func (c *conn) blocked() {
	if c.IsOpen() {
		c.Traffic.LinkStalls++
	}
	c.w.Rearm()
	c.Watch()
}

// pump writes until there is nothing more, the link is full, or c has had its turn.
func (c *conn) pump() {
	l := &c.Link
	if c.IsClosed() || l.Conn == nil {
		return
	}
	c.w.Unhold(&c.Task)
	c.Ledger.AskLink()
	if c.writeAll(); l.Corked && !c.IsClosed() {
		l.Push()
		c.Ledger.AskLink()
		c.Schedule() // for a Ping
	}
}

func (c *conn) writeAll() {
	l := &c.Link
	for start := l.Written; !l.Blocked; {
		if c.current == nil && c.IsOpen() && !l.Ended {
			c.compose()
			c.Ledger.AppendDue()
		}
		if l.Queued() == 0 {
			if !c.bulk.Empty() && !l.Ended {
				c.Schedule() // a short chunk has gone straight into the ring
			}
			if c.IsLeaving() && l.Ended {
				c.HangUp()
			}
			return
		}
		if l.Written-start >= passLimit {
			c.w.Postpone(&c.Task)
			return
		}
		if l.Flush((!c.queued.Empty() || !c.bulk.Empty()) && l.End()-start < passLimit); l.Fault != nil {
			c.End(l.Fault)
			return
		} else if l.Blocked {
			c.blocked()
		}
		c.advance()
	}
	if l.Mapper != nil {
		c.beginMapped()
	}
}

// advance moves on the sends that have been written.
func (c *conn) advance() {
	c.Ledger.Wrote()
	if o := c.current; o != nil && !c.Link.HasBody() {
		o.stage, c.current = loose, nil
		c.settle(o)
	}
	c.Ledger.AskLink()
}

// compose adds frames to the link, and may make one op current.
func (c *conn) compose() {
	if c.Link.IsFull() {
		return
	}
	c.Credit.Grant()
	// Chunks and new messages take turns, so that neither starves the other.
	if !c.bulkTurn || c.bulk.Empty() {
		for c.bulkTurn = true; !c.Link.IsFull(); {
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
		size, ok := min(o.limit-o.framed, c.Link.Traits.Chunk), true
		if o.buf.Device != nil {
			size, ok = c.fetch(o, size)
		}
		if ok {
			c.unlink(o)
			c.frameOut(o, &wire.Frame{Kind: wire.Data, ID: o.reply, Size: size})
		}
	}
	if c.IsLeaving() {
		c.recallAll()
	}
	if c.IsLeaving() && c.idle() {
		c.takeLeave()
	}
}

// begin sends the first frame of o: all of it, or an offer.
func (c *conn) begin(o *op) {
	if !o.serving && o.flags&request.Services&^c.takes != 0 {
		err := errno.NotSupported.With("its endpoint lacks the capability")
		if c.isHalted && o.stage == queued {
			err = errHalted
		}
		c.failSend(o, err)
		return
	}
	awaitsMatch := o.flags&MatchComplete != 0 && o.stage == queued
	if awaitsMatch && c.Link.Lacks(link.Credit) {
		c.failSend(o, errno.NotSupported.With("C libfabric does not tell when a message has matched"))
		return
	}
	if o.lane != byStream || o.blocks != nil {
		c.beginUnframed(o)
		return
	}
	f := wire.Frame{Kind: wire.Message, Flags: request.WireFlags(o.flags), Size: o.buf.Len, Tag: o.tag, Data: o.data, ID: o.id}
	if o.flags&request.Acks != 0 {
		f.Flags |= wire.WantAck
	}
	allowance := c.eagerLimit(o)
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
		allowance = min(allowance, c.Credit.Allowance())
		if c.needsAck(o) {
			f.Flags |= wire.WantAck
		}
	}
	if f.Size > allowance || awaitsMatch {
		c.offer(o, &f, allowance)
	}
	if o.buf.Device != nil && !c.fetchAll(o, f.Size) {
		return
	}
	if o.stage == queued {
		c.Pay(1, wire.Cost(f.Size))
	}
	if c.unlink(o); !o.serving {
		c.began(o)
	}
	o.wantDone, o.limit = f.Flags&wire.WantAck != 0, f.Size
	c.frameOut(o, &f)
}

// beginUnframed is begin for a transfer of blocks, and for an access that goes around the stream.
func (c *conn) beginUnframed(o *op) {
	c.unlink(o)
	if c.began(o); o.blocks != nil {
		c.place(o, cutting)
	} else if c.place(o, moving); o.lane == byDevice {
		c.beginOnDevice(o)
	} else {
		c.advanceMapped(o)
	}
}

// frameOut sends f with the next bytes of o as its payload.
func (c *conn) frameOut(o *op, f *wire.Frame) {
	c.Link.Add(f, &o.buf, o.framed)
	if o.framed, o.end = o.framed+f.Size, c.Link.End(); c.Link.HasBody() {
		o.stage, c.current = writing, o
		// An answer or an inject ends once it is written, so its loan would only put off the copy.
		o.lent = !o.serving && o.flags&Inject == 0 && c.Link.Lend() || o.lent
	} else {
		c.settle(o)
	}
}

// settle decides what is next for the loose send o, between two of its frames.
func (c *conn) settle(o *op) {
	if o.buf.Device != nil {
		o.buf.Device.Pass(o.framed)
	}
	switch {
	case o.framed < o.limit && o.framed%bulkQuantum >= c.Link.Traits.Chunk:
		o.stage = bulk
		c.bulk.PushFront(&o.node, o)
	case o.framed < o.limit:
		c.place(o, bulk)
	case o.wantClear || o.wantDone || o.wantAnswer:
		c.place(o, waiting)
	default:
		c.stage(o)
	}
}

// sent ends the send or access o, in success unless it has been refused.
func (o *op) sent() {
	if o.failure != nil {
		o.fail(o.failure)
		return
	}
	o.letGo() // its receiver may have stopped short of what was being fetched or sent
	if o.isPart() {
		o.endPart(nil)
		return
	}
	if entry := o.entry(false); entry != nil {
		entry.Len, entry.Tag = o.buf.Len, o.tag
	}
	o.count(o.size(), false)
	o.finish()
}

package engine

import (
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// polledBytes of a payload share the cache line that the reader polls. That is written last, or the
// reader would take it back meanwhile.
const polledBytes = 40

// wordsBytes is the most that [sys.CopyTo] and [sys.CopyFrom] copy without a call.
const wordsBytes = 16

// PostSend starts a send whose outcome goes to the completion queue.
func (e *Endpoint) PostSend(r *Request, defaults Flags) error {
	_, err := e.send(r, defaults, lockingCall)
	return err
}

// send accepts r. It returns no op if the send is over already; one that is not
// blocking may be, even so.
//
// A short message to a peer on this host takes few enough instructions for each to
// show. So the usual case runs straight through, and the others are calls.
func (e *Endpoint) send(r *Request, defaults Flags, how call) (o *op, err error) {
	if how == lockingCall {
		if !e.enabled.Load() {
			return nil, errNotEnabled
		}
		if self := sys.Goroutine(); !e.w.Enter(self) {
			e.w.Lock()
		}
	}
	u, c := &e.tx.Usual, connOf(e.peers.Recent(r.Peer))
	if c == nil || !e.tx.IsUsual(r, defaults) || u.Flags&c.unqueued == 0 || len(r.Buf) > u.Longest || !c.Credit.CanPay(len(r.Buf)) || c.Link.IsAbandoned() {
		if c, o, err = e.connFor(r, defaults, how == blockingCall); c == nil {
			return o, e.endSend(how, err)
		}
	}
	if c.Link.HasRoom() && len(r.Buf) <= link.InRoom {
		room := c.Link.Room()
		switch {
		case len(r.Buf) <= wordsBytes:
			sys.CopyTo(room[:], uint32(u.Header), r.Buf)
		case len(r.Buf) <= polledBytes:
			sys.CopyFew(room[u.Header:][:len(r.Buf)], r.Buf)
		default:
			payload := room[u.Header:]
			copy(payload[polledBytes:], r.Buf[polledBytes:])
			first := [polledBytes]byte(r.Buf) // without a temporary, this would be a call
			*(*[polledBytes]byte)(payload) = first
		}
		wire.PutPlain((*[wire.MaxPlain]byte)(room[:]), u.Kind, len(r.Buf), r.Tag, r.Data)
		if !c.Link.Commit(int(u.Header) + len(r.Buf)) {
			c.Link.EndRecord()
		}
		c.Pay(1, wire.Cost(len(r.Buf)))
	} else if o, over := c.write(r, u.Flags, how); !over {
		return o, e.endSend(how, nil)
	}
	if u.Flags&Report != 0 && how != blockingCall {
		e.tx.Sink.Prepare()
		describeSend(e.tx.Sink.Next(), u.Flags, r.Context, r.Tag, len(r.Buf))
	}
	if e.counted&Send != 0 {
		e.count(Send, len(r.Buf), false)
	}
	if w := e.w; how == lockingCall && w.MayLeave() {
		w.Leave()
	} else if how == lockingCall {
		w.Unlock()
	}
	return nil, nil
}

// describeSend fills in the blank entry of a send that has succeeded.
func describeSend(entry *Entry, flags Flags, context, tag uint64, size int) {
	entry.Context, entry.Flags, entry.Len, entry.Tag = context, flags&(request.Kinds|Send), size, tag
}

// endSend releases the lock if send has taken it, and returns err.
func (e *Endpoint) endSend(how call, err error) error {
	if how == lockingCall {
		if err != nil {
			e.w.ReleaseHeld() // sends flagged More counted on this one to flush them
		}
		if e.w.MayLeave() {
			e.w.Leave()
		} else {
			e.w.Unlock()
		}
	}
	return err
}

// connFor checks all of the send r. If that can skip the queue, it makes it the usual one and
// returns its connection. Otherwise it returns what send does.
func (e *Endpoint) connFor(r *Request, defaults Flags, blocking bool) (c *conn, o *op, err error) {
	flags, err := e.tx.Admit(r, defaults)
	if err == nil {
		flags, err = e.tx.CheckInject(r, flags)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case !blocking && e.tx.IsFull():
		return nil, nil, errno.Again
	case e.dgram != nil:
		o, err = e.dgram.send(r, flags, blocking)
		return nil, o, err
	}
	// The successor of a peer that has closed may be listening already.
	if c, err = e.connTo(r.Peer); err == nil && c.Link.IsAbandoned() {
		c.Link.Finish()
		c, err = e.connTo(r.Peer)
	}
	if err != nil {
		return nil, nil, err
	}
	if c.unqueued = 0; c.isClear() && !c.Credit.OffersOnly && !c.Link.Lacks(link.Receipts) {
		c.unqueued = c.takes & request.Kinds
	}
	if flags&c.unqueued == 0 || flags&(request.Acks|Fence) != 0 || !r.IsPlain() || !c.Credit.CanPay(len(r.Buf)) {
		return nil, c.sendLater(r, flags, blocking), nil
	}
	e.tx.RememberSend(r, defaults, flags)
	return c, nil, nil
}

// write hands the link a message, or queues it. It reports whether the send is over, and if not returns what send does.
func (c *conn) write(r *Request, flags Flags, how call) (o *op, over bool) {
	l := &c.Link
	if !l.Takes(len(r.Buf)) {
		return c.sendLater(r, flags, how == blockingCall), false
	}
	c.Pay(1, wire.Cost(len(r.Buf)))
	switch {
	case !l.Traits.Costly, how == blockingCall && !c.w.HasCompany(), how != blockingCall && how != batchCall && !c.mayHold(flags):
		if c.writeNow(r, flags) {
			return nil, true
		}
		c.Schedule()
	case l.Queue(request.WireFlags(flags), r.Tag, r.Data, r.Buf):
		c.w.Hold(&c.Task)
	default:
		c.Schedule()
	}
	if how == blockingCall {
		return c.stageBlocking(r, flags), false
	}
	c.ep.tx.Take()
	c.Watch()
	c.Ledger.Follow(l.End(), flags, r.Context, r.Tag, len(r.Buf))
	return nil, false
}

// writeNow is write for a message that is not held. The books can be kept while it travels.
func (c *conn) writeNow(r *Request, flags Flags) (over bool) {
	l := &c.Link
	wasBlocked := l.Blocked
	if c.Ledger.NeedsReport(flags) {
		if l.Queue(request.WireFlags(flags), r.Tag, r.Data, r.Buf); !wasBlocked {
			c.Credit.Grant()
			c.Ledger.AppendReport(flags)
			l.Flush(false)
		}
	} else if l.Send(request.WireFlags(flags), r.Tag, r.Data, r.Buf) {
		return c.Ledger.IsOver(flags)
	}
	if l.Blocked && !wasBlocked {
		c.blocked()
	}
	return false
}

// stageBlocking returns the op of a blocking send that the link has all of.
func (c *conn) stageBlocking(r *Request, flags Flags) *op {
	o := c.ep.accept(&c.ep.tx, r, flags, true)
	o.buf.Len, o.end = len(r.Buf), c.Link.End()
	c.stage(o)
	return o
}

// mayHold reports whether a posted send may wait for the next pass, to share a system call. One
// that is not flagged More may do so only if its caller has a completion to come back for.
func (c *conn) mayHold(flags Flags) bool {
	return c.Link.Traits.Costly && (flags&More != 0 || flags&(Report|Inject) == Report && c.w.MayHold(&c.Task))
}

// sendLater queues a message behind the others.
func (c *conn) sendLater(r *Request, flags Flags, blocking bool) *op {
	o := c.ep.accept(&c.ep.tx, r, flags, blocking)
	o.data = r.Data
	if r.Fill(&o.buf); flags&Inject != 0 && !blocking {
		o.keepCopy()
	}
	if flags&MatchComplete != 0 {
		o.flags &^= Inject // it may wait for ever, and so can be canceled
	}
	c.enqueue(o, queued)
	return o
}

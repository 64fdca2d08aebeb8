package engine

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// PostSend starts a send whose outcome goes to the completion queue.
func (e *Endpoint) PostSend(r *Request) error {
	_, err := e.send(r, lockingCall)
	return err
}

// send accepts r. It returns no op if the send is over already; one that is not
// blocking may be, even so.
//
// A short message to a peer on this host takes few enough instructions for each to
// show. So the usual case runs straight through, and the others are calls.
func (e *Endpoint) send(r *Request, how call) (o *op, err error) {
	if how == lockingCall {
		if !e.enabled.Load() {
			return nil, errNotEnabled
		}
		if self := sys.Goroutine(); !e.w.Enter(self) {
			e.w.Lock()
		}
	}
	s, c := &e.tx, e.recentConn(r.Peer)
	flags := s.usual.flags
	if size := len(r.Buf); c == nil || !s.isUsual(r) || size > e.cfg.InjectSize ||
		flags&c.unqueued == 0 || !c.credit.CanPay(size) || !c.link.Takes(size) || c.link.IsAbandoned() {
		if c, flags, o, err = e.connFor(r, how == blockingCall); c == nil {
			return o, e.endSend(how, err)
		}
	}
	if kind, size := wireFlags(flags), len(r.Buf); c.link.Fits(wire.PlainSize(kind) + size) {
		frame := c.link.Reserve(wire.PlainSize(kind) + size)
		wire.PutPlain(frame, kind, size, r.Tag, r.Data)
		copy(frame[wire.PlainSize(kind):], r.Buf)
		// A completion is seen only after a pass, which releases what is held. A count is seen at once.
		if flags&More == 0 || how == blockingCall || e.counted&Send != 0 || !c.link.HasRoom() {
			c.link.Publish()
		} else {
			e.w.Hold(&c.task)
		}
		c.pay(len(r.Buf))
	} else if !c.write(r, flags, how == blockingCall) {
		o = c.sendPending(r, flags, how == blockingCall)
		return o, e.endSend(how, nil)
	}
	if flags&Report != 0 && how != blockingCall {
		e.tx.sink.Prepare()
		entry := e.tx.sink.Next()
		entry.Context, entry.Flags, entry.Len, entry.Tag = r.Context, flags&(kindFlags|Send), len(r.Buf), r.Tag
	}
	if e.counted&Send != 0 {
		e.count(Send, false)
	}
	if how == lockingCall && !e.w.Leave() {
		e.w.Unlock()
	}
	return nil, nil
}

// endSend releases the lock if send has taken it, and returns err.
func (e *Endpoint) endSend(how call, err error) error {
	if how == lockingCall {
		if err != nil {
			e.w.ReleaseHeld() // sends flagged More counted on this one to flush them
		}
		e.w.Unlock()
	}
	return err
}

// connFor checks all of the send r. It returns its connection and flags if it can skip the
// queue, and otherwise what send does.
func (e *Endpoint) connFor(r *Request, blocking bool) (c *conn, flags Flags, o *op, err error) {
	if flags, err = e.admitRequest(&e.tx, r); err == nil {
		flags, err = e.checkInject(r, flags)
	}
	switch {
	case err != nil:
		return nil, 0, nil, err
	case !blocking && e.tx.full():
		return nil, 0, nil, errno.Again
	case e.dgram != nil:
		o, err = e.dgram.send(r, flags, blocking)
		return nil, 0, o, err
	}
	// The successor of a peer that has closed may be listening already.
	if c, err = e.connTo(r.Peer); err == nil && c.link.IsAbandoned() {
		c.link.Finish()
		c, err = e.connTo(r.Peer)
	}
	if err != nil {
		return nil, 0, nil, err
	}
	if c.unqueued = 0; c.isClear() && !c.credit.OffersOnly {
		c.unqueued = c.takes & kindFlags
	}
	if flags&c.unqueued == 0 || flags&(ackFlags|Fence) != 0 || len(r.Bufs) > 0 || !c.credit.CanPay(len(r.Buf)) || !c.link.Takes(len(r.Buf)) {
		return nil, 0, c.sendLater(r, flags, blocking), nil
	}
	return c, flags, nil, nil
}

// write hands the link a message, and reports whether the send is over.
func (c *conn) write(r *Request, flags Flags, blocking bool) bool {
	c.pay(len(r.Buf))
	traits := &c.link.Traits
	hold := traits.Costly && (blocking && c.w.HasCompany() || !blocking && c.mayHold(flags))
	shares := traits.Volatile && (c.owesPong || c.asksReceipt(flags)) // its write with a Pong or a Ping
	written := c.link.Send(wireFlags(flags), r.Tag, r.Data, r.Buf, hold || shares)
	if written && (!c.needsReceipt(flags) || c.isSafe()) {
		return true
	}
	if c.link.Blocked && c.staged.Len() == 0 {
		c.blocked()
	}
	if hold && c.link.Takes(len(r.Buf)) {
		c.w.Hold(&c.task)
	} else {
		c.Schedule()
	}
	return false
}

// sendPending follows a message that write has not seen to its end. It returns an op if the send is blocking.
func (c *conn) sendPending(r *Request, flags Flags, blocking bool) *op {
	if !blocking {
		c.ep.tx.take()
		c.follow(sendRecord{c.link.End(), flags, r.Context, r.Tag, len(r.Buf)})
		return nil
	}
	o := c.ep.accept(&c.ep.tx, r, flags, true)
	o.buf.Len, o.end = len(r.Buf), c.link.End()
	c.stage(o)
	return o
}

// pay accounts for a message that brings size bytes unasked.
func (c *conn) pay(size int) {
	c.traffic.SentMessages++
	c.used = true
	c.stamp()
	c.credit.Pay(size)
}

// mayHold reports whether a posted send may wait for the next pass, to share a system call. One
// that is not flagged More may do so only if its caller has a completion to come back for.
func (c *conn) mayHold(flags Flags) bool {
	return c.link.Traits.Costly && (flags&More != 0 || flags&(Report|Inject) == Report && c.w.MayHold(&c.task))
}

// sendLater queues a message behind the others.
func (c *conn) sendLater(r *Request, flags Flags, blocking bool) *op {
	o := c.ep.accept(&c.ep.tx, r, flags, blocking)
	o.data = r.Data
	if o.buf.Set(r.Buf, r.Bufs); flags&Inject != 0 && !blocking {
		o.keepCopy()
	}
	c.enqueue(o, queued)
	return o
}

// wireFlags returns those of a message's header, but for WantAck.
func wireFlags(flags Flags) wire.Flags {
	return wire.Flags(flags&Tagged/Tagged)*wire.Tagged | wire.Flags(flags&RemoteData/RemoteData)*wire.HasData
}

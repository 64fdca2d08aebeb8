package engine

import (
	"context"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// inPlace is the longest payload that is put right in a ring.
	inPlace = 1 << 10
	// sharedRecord is how much of a batch goes in one record, so that the reader can start on it.
	sharedRecord = 480
)

// PostSend starts a send whose outcome goes to the completion queue.
func (e *Endpoint) PostSend(r *Request) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.lock()
	_, err := e.send(r, false)
	if err != nil {
		// Sends flagged More counted on this one to flush them.
		e.w.releaseHeld()
	}
	e.w.unlock()
	return err
}

// Send sends and waits for the outcome, which it returns unless it is success.
func (e *Endpoint) Send(ctx context.Context, r *Request) *Failure {
	if err := e.enter(ctx); err != nil {
		return &Failure{Err: err}
	}
	var result Entry
	o, err := e.send(r, true)
	if err != nil {
		result.Failure = &Failure{Err: err}
	} else if o != nil {
		e.complete(ctx, o, &result)
	}
	e.w.unlock()
	return result.Failure
}

// enter takes the lock for a blocking call.
func (e *Endpoint) enter(ctx context.Context) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	e.w.lock()
	return nil
}

// complete sees the blocking op o to its end.
func (e *Endpoint) complete(ctx context.Context, o *op, result *Entry) {
	if !e.w.await(ctx, o) {
		if !o.recalling() {
			o.abort(ctx.Err())
		}
		e.w.await(context.Background(), o)
	}
	o.collect(result)
}

// send accepts r. It returns no op if the send is over already; one that is not
// blocking may be, even so.
func (e *Endpoint) send(r *Request, blocking bool) (*op, error) {
	flags, ok := e.tx.admit(r)
	if !ok {
		return nil, e.refusal(&e.tx, r, flags)
	}
	var err error
	if flags |= Send; flags&Inject != 0 {
		if flags, err = e.checkInject(r, flags); err != nil {
			return nil, err
		}
	}
	if !blocking && e.tx.full() {
		return nil, errno.Again
	}
	c := e.recentConn(r.Peer)
	if c == nil || c.isAbandoned() {
		if e.postbox != nil {
			return e.postbox.send(r, flags, blocking)
		}
		if c, err = e.liveConnTo(r.Peer); err != nil {
			return nil, err
		}
	}
	size := len(r.Buf)
	if flags&(ackFlags|Fence) != 0 || len(r.Bufs) > 0 || !c.takesNow(flags, size) {
		return c.sendLater(r, flags, blocking), nil
	}
	c.pay(size)
	var room []byte
	how := wireFlags(flags)
	header := wire.PlainSize(how)
	if c.ring != nil && size <= inPlace && c.out.Len() == 0 {
		room = c.ring.Reserve(header + size)
	}
	if room != nil {
		copy(room[header:], r.Buf)
		wire.PutPlain(room, how, size, r.Tag, r.Data)
		// A completion is seen only after a pass, which publishes the record. A count is seen at once.
		if c.written += uint64(len(room)); flags&More != 0 && c.ring.Len() < sharedRecord && !blocking && e.counted&Send == 0 {
			e.w.held.Add(&c.inHeld, c)
		} else {
			c.ring.Publish(0)
			c.ringed.Published()
		}
	} else if o := c.writeNow(r, flags, blocking); o != nil {
		return o, nil
	}
	if flags&Report != 0 && !blocking {
		entry := e.tx.sink.push()
		entry.Context, entry.Flags, entry.Len, entry.Tag = r.Context, flags&(kindFlags|Send), size, r.Tag
	}
	if e.counted&Send != 0 {
		e.count(flags, false)
	}
	return nil, nil
}

// liveConnTo is connTo that first takes notice of a peer that has closed, since its successor may be listening already.
func (e *Endpoint) liveConnTo(addr Addr) (*conn, error) {
	c, err := e.connTo(addr)
	if err == nil && c.isAbandoned() {
		c.ringed.Finish()
		return e.connTo(addr)
	}
	return c, err
}

// isAbandoned reports whether the peer has closed its end of shared memory, which no poll may have shown yet.
func (c *conn) isAbandoned() bool { return c.ring != nil && c.state == open && c.ring.Abandoned() }

// takesNow reports whether a message can skip the queue.
func (c *conn) takesNow(flags Flags, size int) bool {
	return (size <= copyLimit && c.out.Len() < batchLimit || c.traits.Costly && size <= costlyCopy && c.out.Len() < costlyBatch) &&
		c.credit.Bytes >= wire.Cost(size) && c.takes&flags != 0 && c.credit.Headers > 0 &&
		c.queued.Empty() && c.accesses.Empty() && c.barriers == 0 && c.current == nil && !c.offersOnly
}

// sendLater queues a message behind the others.
func (c *conn) sendLater(r *Request, flags Flags, blocking bool) *op {
	o := c.ep.accept(&c.ep.tx, r, flags, blocking)
	o.data = r.Data
	if o.buf.set(r); flags&Inject != 0 && !blocking {
		o.keepCopy()
	}
	c.enqueue(o, queued)
	return o
}

// writeNow puts a message that has been paid for in the stream. It returns an op unless the send is over.
func (c *conn) writeNow(r *Request, flags Flags, blocking bool) *op {
	c.publish()
	body, how := r.Buf, wireFlags(flags)
	var head []byte
	if c.compat == nil && len(body) <= padLimit {
		head = c.w.head[:wire.PlainSize(how)]
		wire.PutPlain(head, how, len(body), r.Tag, r.Data)
	} else {
		head = c.header(&wire.Frame{Kind: wire.Message, Flags: how, Size: len(body), Tag: r.Tag, Data: r.Data})
	}
	hold := c.traits.Costly && (blocking && c.w.hasCompany() || !blocking && c.mayHold(flags))
	if !hold && c.out.Len() == 0 && !c.owesPong && !c.asksReceipt(flags) {
		n := c.link.Write(head, body)
		if c.written += uint64(n); n == len(head)+len(body) {
			if c.needsReceipt(flags) && !c.isSafe() {
				return c.awaitReceipt(r, flags, blocking)
			}
			return nil
		}
		c.block()
		fromHead := min(n, len(head))
		head, body = head[fromHead:], body[n-fromHead:]
	}
	c.out.Append(head)
	c.out.Append(body)
	o := c.ep.accept(&c.ep.tx, r, flags, blocking)
	o.buf.len = len(r.Buf)
	c.stage(o)
	if hold && c.out.Len() < costlyBatch {
		c.w.held.Add(&c.inHeld, c)
	} else {
		c.touch()
	}
	return o
}

// publish ends the record that sends flagged More have left open, if there is one.
func (c *conn) publish() {
	if c.ring != nil && c.ring.Len() > 0 {
		c.ring.Publish(0)
		c.ringed.Published()
	}
}

// awaitReceipt gives an op to a send that has been written, and may not be safe yet.
func (c *conn) awaitReceipt(r *Request, flags Flags, blocking bool) *op {
	o := c.ep.accept(&c.ep.tx, r, flags, blocking)
	o.buf.len, o.end = len(r.Buf), c.written
	c.place(o, confirming)
	c.touch()
	return o
}

func wireFlags(flags Flags) wire.Flags {
	f := wire.Flags(flags&Tagged/Tagged)*wire.Tagged | wire.Flags(flags&RemoteData/RemoteData)*wire.HasData
	if flags&ackFlags != 0 {
		f |= wire.WantAck
	}
	return f
}

package engine

import (
	"context"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// PostSend starts a send whose outcome goes to the completion queue.
func (e *Endpoint) PostSend(r *Request) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.lock()
	var err error
	if flags, c := e.plainSend(r); c != nil {
		c.sendNow(r, flags, false)
	} else if _, err = e.send(r, false); err != nil {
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
	var (
		o      *op
		err    error
		result Entry
	)
	if flags, c := e.plainSend(r); c != nil {
		o = c.sendNow(r, flags, true)
	} else {
		o, err = e.send(r, true)
	}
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
	flags, err := e.checkInject(r, flags|Send)
	if err != nil {
		return nil, err
	}
	if !blocking && e.tx.full() {
		return nil, errno.Again
	}
	if e.postbox != nil {
		return e.postbox.send(r, flags, blocking)
	}
	c, err := e.connTo(r.Peer)
	if err == nil && c.isAbandoned() {
		c.slotted.Finish() // its successor may be listening already
		c, err = e.connTo(r.Peer)
	}
	if err != nil {
		return nil, err
	}
	if flags&(ackFlags|Fence) == 0 && len(r.Bufs) == 0 && c.takesNow(flags, len(r.Buf)) {
		return c.sendNow(r, flags, blocking), nil
	}
	o := e.accept(&e.tx, r, flags, blocking)
	o.data = r.Data
	if o.buf.set(r); flags&Inject != 0 && !blocking {
		o.keepCopy()
	}
	c.enqueue(o, queued)
	return o, nil
}

// takesNow reports whether a message can skip the queue.
func (c *conn) takesNow(flags Flags, size int) bool {
	return (size <= copyLimit && c.out.Len() < batchLimit || c.traits.Costly && size <= costlyCopy && c.out.Len() < costlyBatch) &&
		c.credit.Bytes >= wire.Cost(size) && c.isClear(flags) && !c.isAbandoned()
}

// isAbandoned reports whether the peer has closed its end of shared memory, which no poll may have shown yet.
func (c *conn) isAbandoned() bool {
	return c.outSlots != nil && c.state == open && c.outSlots.Abandoned()
}

// isClear reports whether nothing keeps a message back, its size aside.
func (c *conn) isClear(flags Flags) bool {
	return c.takes&flags != 0 && c.credit.Headers > 0 && c.queued.Empty() && c.accesses.Empty() && c.barriers == 0 && c.current == nil && !c.offersOnly
}

// sendNow is the fast path: a small message that is written whole needs no op.
func (c *conn) sendNow(r *Request, flags Flags, blocking bool) *op {
	e, body := c.ep, r.Buf
	var head []byte
	if c.compat == nil && len(body) <= padLimit {
		head = c.w.head[:wire.PutPlain((*[wire.PlainHeader]byte)(c.w.head[:]), wireFlags(flags), len(body), r.Tag, r.Data)]
	} else {
		head = c.header(&wire.Frame{Kind: wire.Message, Flags: wireFlags(flags), Size: len(body), Tag: r.Tag, Data: r.Data})
	}
	c.pay(len(body))
	hold := c.traits.Costly && !blocking && c.mayHold(flags)
	if !hold && c.out.Len() == 0 && !c.owesPong && !c.asksReceipt(flags) {
		n := c.link.Write(head, body)
		if c.written += uint64(n); n == len(head)+len(body) {
			if c.needsReceipt(flags) && !c.isSafe() {
				return c.awaitReceipt(r, flags, blocking)
			}
			if flags&Report != 0 && !blocking {
				entry := e.tx.sink.push()
				entry.Context, entry.Flags, entry.Len, entry.Tag = r.Context, flags&(kindFlags|Send), len(body), r.Tag
			}
			if e.counted != 0 {
				e.count(flags, false)
			}
			if c.slotted != nil {
				c.w.expecting = c
			}
			return nil
		}
		c.block()
		fromHead := min(n, len(head))
		head, body = head[fromHead:], body[n-fromHead:]
	}
	c.out.Append(head)
	c.out.Append(body)
	o := e.accept(&e.tx, r, flags, blocking)
	o.buf.len = len(r.Buf)
	c.stage(o)
	if hold && c.out.Len() < costlyBatch {
		c.w.held.Add(&c.inHeld, c)
	} else {
		c.touch()
	}
	return o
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
	var f wire.Flags
	if flags&Tagged != 0 {
		f |= wire.Tagged
	}
	if flags&RemoteData != 0 {
		f |= wire.HasData
	}
	if flags&ackFlags != 0 {
		f |= wire.WantAck
	}
	return f
}

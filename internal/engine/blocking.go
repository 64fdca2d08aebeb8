package engine

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
)

// Send sends and waits for the outcome, which it returns unless it is success.
func (e *Endpoint) Send(ctx context.Context, r *Request, defaults Flags) (failure *Failure) {
	if !e.enabled.Load() {
		return &Failure{Err: errNotEnabled}
	}
	if self := sys.Goroutine(); !e.w.Enter(self) { // as enter does, but a call here would delay every answer
		e.w.Lock()
	}
	if err := ctx.Err(); err != nil {
		failure = &Failure{Err: err}
	} else if o, err := e.send(r, defaults, blockingCall); o != nil || err != nil {
		failure = e.outcome(ctx, o, err)
	}
	if w := e.w; w.MayLeave() {
		w.Leave()
	} else {
		w.Unlock()
	}
	return failure
}

// A Message describes one that has been received. It is laid out as the API's.
type Message struct {
	From          Addr
	Tag, Data     uint64
	Len, Overflow int
	Buf           []byte
	Flags         Flags
}

// set goes field by field: reading a struct whole just after writing its fields stalls the processor.
func (m *Message) set(got *Entry) {
	m.From, m.Tag, m.Data, m.Len, m.Overflow, m.Buf, m.Flags = got.From, got.Tag, got.Data, got.Len, got.Overflow, got.Buf, got.Flags
}

// A Claimed message has been set aside by a probe.
type Claimed struct {
	ID        uint64
	Connected context.Context // ends with the message's connection
}

// Recv receives and waits for the outcome, which it returns unless it is success. With claimed it
// only sets the message aside.
func (e *Endpoint) Recv(ctx context.Context, r *Request, msg *Message, claimed *Claimed) (failure *Failure) {
	if !e.enabled.Load() {
		return &Failure{Err: errNotEnabled}
	}
	if self := sys.Goroutine(); !e.w.Enter(self) { // as in Send
		e.w.Lock()
	}
	how := blockingCall
	if claimed != nil {
		how = probeCall
	}
	if err := ctx.Err(); err != nil {
		failure = &Failure{Err: err}
	} else if o, err := e.recv(r, 0, how); err != nil {
		failure = &Failure{Err: err}
	} else {
		if o.wait.Done {
			e.w.Served()
		} else if !e.w.Await(ctx, &o.wait) {
			e.giveUp(ctx, o)
		}
		got := &o.result
		if msg.set(got); got.Err != nil {
			failure = got.Failure()
		} else if claimed != nil {
			*claimed = Claimed{got.Context, e.claimContext(got.Context)}
		}
		if !e.spare(o) {
			o.free()
		}
	}
	if w := e.w; w.MayLeave() {
		w.Leave()
	} else {
		w.Unlock()
	}
	return failure
}

// spare keeps the op of a blocking receive that has ended for the next, if it can.
func (e *Endpoint) spare(o *op) bool {
	if !o.reusable || e.spareRecv != nil || e.peers.Phase() != session.Running || !o.buf.IsContiguous() {
		return false
	}
	e.spareRecv, o.result.Buf, o.buf.First = o, nil, nil
	return true
}

// blockingRecv returns an op for r, which is usual and has been posted. That of the last such receive will mostly do.
func (e *Endpoint) blockingRecv(r *Request, posted *match.Receive) *op {
	o, flags := e.spareRecv, e.rx.Usual.Flags
	if o == nil {
		o = e.accept(&e.rx, r, flags, true)
	} else {
		e.spareRecv, o.wait.Done, o.reusable, o.flags, o.context, o.tag = nil, false, false, flags, r.Context, r.Tag
	}
	o.buf.First, o.buf.Len = r.Buf, len(r.Buf)
	o.postAs(posted)
	return o
}

// enter takes the lock for a blocking call.
func (e *Endpoint) enter(ctx context.Context) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	if w := e.w; !w.Enter(sys.Goroutine()) {
		w.Lock()
	}
	// Under the lock, so that a call with a connection's context cannot use the next connection.
	err := ctx.Err()
	if err != nil {
		e.w.Unlock()
	}
	return err
}

// await sees the blocking op o to its end, and returns its outcome. The caller frees it.
func (e *Endpoint) await(ctx context.Context, o *op) *Entry {
	if o.stage == staged {
		e.w.Gather(&o.conn.Task, &o.wait)
	}
	// It may have been this very send that found its connection over, and that now waits for another.
	if !o.wait.Done && (o.stage == queued && ctx.Err() != nil || !e.w.Await(ctx, &o.wait)) {
		e.giveUp(ctx, o)
	}
	return &o.result
}

// giveUp cancels the blocking op o, whose context has ended, and sees it to its end.
func (e *Endpoint) giveUp(ctx context.Context, o *op) {
	if !o.recalling() {
		o.abort(ctx.Err())
	}
	e.w.Await(context.Background(), &o.wait)
}

// outcome waits for a blocking op, unless there is none or it has been refused with err, and frees it.
func (e *Endpoint) outcome(ctx context.Context, o *op, err error) (failure *Failure) {
	if err != nil {
		return &Failure{Err: err}
	}
	if o != nil {
		failure = e.await(ctx, o).Failure()
		o.free()
	}
	return failure
}

// SendRecv is Send and Recv, both started before either is waited for.
func (e *Endpoint) SendRecv(ctx context.Context, s, r *Request, defaults Flags, msg *Message) (sending, receiving *Failure) {
	if err := e.enter(ctx); err != nil {
		return &Failure{Err: err}, nil
	}
	out, err := e.send(s, defaults, blockingCall)
	if err != nil {
		e.w.Unlock()
		return &Failure{Err: err}, nil
	}
	in, err := e.recv(r, 0, blockingCall)
	if err != nil {
		// A peer with the same fault would never take the message.
		if receiving = (&Failure{Err: err}); out != nil && !out.wait.Done {
			out.abort(errno.Canceled)
		}
	}
	if out != nil {
		sending = e.outcome(ctx, out, nil)
	}
	if in != nil {
		if sending != nil && !in.wait.Done {
			in.abort(errno.Canceled)
		}
		if !in.wait.Done && !e.w.Await(ctx, &in.wait) {
			e.giveUp(ctx, in)
		}
		if msg.set(&in.result); in.result.Err != nil {
			receiving = in.result.Failure()
		}
		if !e.spare(in) {
			in.free()
		}
	}
	if w := e.w; w.MayLeave() {
		w.Leave()
	} else {
		w.Unlock()
	}
	return sending, receiving
}

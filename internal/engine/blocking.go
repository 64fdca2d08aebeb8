package engine

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
)

// Send sends and waits for the outcome, which it returns unless it is success.
func (e *Endpoint) Send(ctx context.Context, r *Request, defaults Flags) (failure *Failure) {
	if err := e.enter(ctx); err != nil {
		return &Failure{Err: err}
	}
	if o, err := e.send(r, defaults, blockingCall); o != nil || err != nil {
		failure = e.outcome(ctx, o, err)
	}
	if w := e.w; !w.Leave() {
		w.Unlock()
	}
	return failure
}

// Recv receives and waits for the outcome.
func (e *Endpoint) Recv(ctx context.Context, r *Request, result *Entry) {
	e.recvBlocking(ctx, r, blockingCall, result)
}

// Probe waits for a message and claims it. The claim is the result's Context. It returns
// a context that ends with the message's connection.
func (e *Endpoint) Probe(ctx context.Context, r *Request, result *Entry) context.Context {
	return e.recvBlocking(ctx, r, probeCall, result)
}

func (e *Endpoint) recvBlocking(ctx context.Context, r *Request, how call, result *Entry) (connected context.Context) {
	if err := e.enter(ctx); err != nil {
		result.Err = &Failure{Err: err}
		return nil
	}
	if o, err := e.recv(r, 0, how); err != nil {
		result.Err = &Failure{Err: err}
	} else {
		if o.wait.Done {
			e.w.Served()
		}
		got := e.await(ctx, o)
		// Field by field: reading it whole just after writing its fields stalls the processor.
		result.Context, result.Flags, result.Len, result.Tag, result.Data = got.Context, got.Flags, got.Len, got.Tag, got.Data
		result.Buf, result.From, result.Overflow, result.Err = got.Buf, got.From, got.Overflow, got.Err
		if how == probeCall && got.Err == nil {
			connected = e.claimContext(got.Context)
		}
		if e.spentRecv == nil && e.phase == running && o.buf.IsContiguous() {
			e.spentRecv, got.Buf, o.buf.First = o, nil, nil
		} else {
			o.free()
		}
	}
	if w := e.w; !w.Leave() {
		w.Unlock()
	}
	return connected
}

// blockingRecv returns an op for r, which is usual and has been posted. Freeing the last one has been left
// until now, when nobody waits for that.
func (e *Endpoint) blockingRecv(r *Request, posted *match.Receive) *op {
	o, flags := e.spentRecv, e.rx.usual.flags
	if o == nil {
		o = e.accept(&e.rx, r, flags, true)
	} else {
		id := o.id
		e.spentRecv, o.opState, o.result, o.wait.Done = nil, opState{}, Entry{}, false
		o.ep, o.via, o.id, o.flags, o.context, o.tag, o.blocking = e, e, id, flags, r.Context, r.Tag, true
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
		e.w.Gather(&o.conn.task, &o.wait)
	}
	// It may have been this very send that found its connection over, and that now waits for another.
	if !o.wait.Done && (o.stage == queued && ctx.Err() != nil || !e.w.Await(ctx, &o.wait)) {
		if !o.recalling() {
			o.abort(ctx.Err())
		}
		e.w.Await(context.Background(), &o.wait)
	}
	return &o.result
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
func (e *Endpoint) SendRecv(ctx context.Context, s, r *Request, defaults Flags, result *Entry) *Failure {
	if err := e.enter(ctx); err != nil {
		return &Failure{Err: err}
	}
	defer e.w.Unlock()
	out, err := e.send(s, defaults, blockingCall)
	if err != nil {
		return &Failure{Err: err}
	}
	in, err := e.recv(r, 0, blockingCall)
	if err != nil {
		// A peer with the same fault would never take the message.
		if result.Err = (&Failure{Err: err}); out != nil && !out.wait.Done {
			out.abort(errno.Canceled)
		}
	}
	failure := e.outcome(ctx, out, nil)
	if in != nil {
		if failure != nil && !in.wait.Done {
			in.abort(errno.Canceled)
		}
		*result = *e.await(ctx, in)
		in.free()
	}
	return failure
}

package engine

import (
	"cmp"
	"context"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// Remote access has no data path of its own. An access is a message that is
// matched by its segments instead of by a receive, and what a read returns is a
// message matched by the read's id. So both are eager, offered, pulled and
// canceled as any other. Neither needs credit, since neither ever waits.

// maxAccessing bounds the accesses that are under way on one connection.
const maxAccessing = 256

// remote is what an op has in addition if it is an access, at either end.
type remote struct {
	wire.Access
	// other is where the initiator's answer goes, or the target's atomic applies.
	other buffer.Vector

	// At the initiator.
	places  [wire.MaxSegments]*rma.Place // of the segments, if the link reaches them
	inWhole list.Node[op]                // of a part of a transfer

	// At the target.
	target    rma.Target
	requester uint64 // the initiator's id
	inServing list.Node[op]
}

// makeRemote gives o the access a, without its blocks.
func (o *op) makeRemote(a *wire.Access) *remote {
	if o.remote == nil {
		o.remote = new(remote)
		o.remote.other.Stager = o.buf.Stager
	}
	spare := o.remote.Blocks[:0]
	o.remote.Access = *a
	o.remote.Blocks = spare
	return o.remote
}

// local returns the initiator's buffers of a read or write that is yet to be answered.
func (o *op) local() *buffer.Vector {
	if o.remote.Verb == wire.Read {
		return &o.remote.other
	}
	return &o.buf
}

// PostAccess starts an access whose outcome goes to the completion queue.
func (e *Endpoint) PostAccess(r *Request, a *request.Access) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.Lock()
	o, err := e.access(r, a, false)
	if err != nil {
		e.w.ReleaseHeld()
	} else if o == nil {
		e.w.UnlockAfter(a.Segments[0].Len)
		return nil
	}
	e.w.Unlock()
	return err
}

// Access makes an access and waits for the outcome, which it returns unless it is success.
func (e *Endpoint) Access(ctx context.Context, r *Request, a *request.Access) *Failure {
	if err := e.enter(ctx); err != nil {
		return &Failure{Err: err}
	}
	o, err := e.access(r, a, true)
	if o == nil && err == nil {
		e.w.UnlockAfter(a.Segments[0].Len)
		return nil
	}
	defer e.w.Unlock()
	return e.outcome(ctx, o, err)
}

// Update is Access for an atomic one with one segment and one buffer each, of any length. It makes many
// shorter ones at a time, starts no more after one has failed, and returns the first failure.
func (e *Endpoint) Update(ctx context.Context, r *Request, a *request.Access) (failure *Failure) {
	if err := e.enter(ctx); err != nil {
		return &Failure{Err: err}
	}
	defer e.w.Unlock()
	var window [64]*op
	total, committed := a.Segments[0].Len, false
	for started, done := 0, 0; done < started || failure == nil && started*rma.MaxAtomicBytes < total; {
		if at := started * rma.MaxAtomicBytes; failure == nil && at < total && started-done < len(window) {
			n, some, access := min(total-at, rma.MaxAtomicBytes), *r, *a
			part := func(v []byte) []byte { return v[min(at, len(v)):min(at+n, len(v))] }
			some.Buf, access.Operand.Buf, access.Compare.Buf = part(r.Buf), part(a.Operand.Buf), part(a.Compare.Buf)
			access.Segments[0].Addr, access.Segments[0].Len = a.Segments[0].Addr+uint64(at), n
			if o, err := e.access(&some, &access, true); err != nil {
				failure = &Failure{Err: err}
			} else {
				window[started%len(window)] = o
				started++
			}
			continue
		}
		failed := e.outcome(ctx, window[done%len(window)], nil)
		done++
		failure, committed = cmp.Or(failure, failed), committed || failed == nil || failed.Committed
	}
	if failure != nil {
		failure.Committed = committed
	}
	return failure
}

// access accepts r. It returns no op if the access has succeeded already. Otherwise that is of use only if it is blocking.
func (e *Endpoint) access(r *Request, a *request.Access, blocking bool) (*op, error) {
	flags, err := e.tx.AdmitAccess(r, a)
	if err != nil {
		return nil, err
	}
	if !blocking && e.tx.IsFull() {
		return nil, errno.Again
	}
	c := connOf(e.peers.Recent(r.Peer))
	if c == nil {
		if c, err = e.connTo(r.Peer); err != nil {
			return nil, err
		}
	}
	if o, done := c.tryNow(r, a, flags, blocking); done {
		return o, nil
	}
	o := e.accept(&e.tx, r, flags, blocking)
	o.data = r.Data
	switch other := &o.makeRemote(&a.Access).other; a.Verb {
	case wire.Write:
		if r.Fill(&o.buf); flags&Inject != 0 && !blocking {
			o.keepCopy()
		}
	case wire.Read:
		r.Fill(other)
	default:
		r.Fill(other)
		o.useCopy(buffer.Get(a.Operand.Size() + a.Compare.Size()))
		a.Compare.AppendTo(a.Operand.AppendTo(o.buf.First[:0]))
	}
	c.enqueue(o, accessing)
	return o, nil
}

// answerTo returns the read or fetch that the answer f is for, ready to receive
// it, or nil if that has been canceled.
func (c *conn) answerTo(f *wire.Frame, length int) (*op, error) {
	o, err := c.asked(f.Tag)
	switch {
	case err != nil:
		return nil, err
	case o == nil:
		if f.Kind == wire.Offer {
			c.Emit(&wire.Frame{Kind: wire.Done, ID: f.ID})
		}
		return nil, nil
	case !o.wantAnswer || o.stage != waiting || length != o.remote.other.Len:
		return nil, errno.Protocol.With("an answer that was not asked for")
	}
	c.unlink(o)
	o.wantAnswer = false
	o.buf, o.remote.other = o.remote.other, o.buf
	return o, nil
}

// refused handles the target's Refuse.
func (c *conn) refused(f *wire.Frame) error {
	o, err := c.asked(f.ID)
	switch {
	case o == nil:
		return err
	case o.flags&(Read|Write) == 0 || !o.wantDone && !o.wantAnswer:
		return errno.Protocol.With("a refusal of something that is not an access")
	}
	code := f.Code
	switch code {
	case errno.NoKey, errno.Fault, errno.Access, errno.Invalid, errno.NotSupported, errno.Busy, errno.Shutdown, errno.ConnAborted:
	default:
		code = errno.IO
	}
	why := "refused by the target"
	if code == errno.Invalid {
		why = "the target is misaligned for the type, or not a whole number of elements"
	} else if f.Code == errno.IO {
		why = "the target's device has failed"
	}
	// Only an access that was cut short can have changed anything.
	o.failure = &Failure{Err: code.With(why), Name: c.Name(), Committed: code == errno.ConnAborted || code == errno.IO}
	c.stopSending(o)
	return nil
}

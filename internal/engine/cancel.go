package engine

import (
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// Cancel ends one posted operation that has the given context. One that needs
// nothing more from its caller to succeed is left to do so.
func (e *Endpoint) Cancel(context uint64) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.Lock()
	defer e.w.Unlock()
	if e.peers.Phase() == session.Closing {
		return errClosed
	} else if e.isSharedRx && e.rx.Sink == nil {
		return request.ErrNoQueue
	}
	o := e.takeCancelable(context)
	if o == nil {
		return errNotCancelable
	}
	o.abort(errno.Canceled)
	return nil
}

var errNotCancelable = errno.NoEntry.With("no operation with that context can be canceled any more")

func (e *Endpoint) takeCancelable(context uint64) *op {
	for o := range e.w.ops.Listed(contextHash(e, context)) {
		if o.ep == e && o.context == context && o.stage != matched && o.cancelable() {
			return o
		}
	}
	for i := 0; i < len(e.queues) && e.owner == e; i++ {
		q := &e.queues[i].Posted
		if r, at := q.FindContext(context, uint64(hasOp), 0); r != nil {
			o := e.opOf(r)
			q.Remove(r, at)
			return o
		}
	}
	return nil
}

// cancelAll ends the operations of one side, or with nil all, as far as they can be canceled.
func (e *Endpoint) cancelAll(s *side) {
	e.w.ReleaseHeld()
	if s != &e.tx && e.owner == e {
		e.withdrawAll(nil, &Failure{Err: errEndpointClosed})
	}
	e.eachOp(func(o *op) {
		if (s == nil || !o.serving && o.side() == s) && o.cancelable() {
			o.abort(errEndpointClosed)
		}
	})
}

// eachOp calls do, which may end any of them, with each of e's ops.
func (e *Endpoint) eachOp(do func(*op)) {
	var ids []uint64
	for o := range e.ops.All {
		ids = append(ids, o.id)
	}
	for _, id := range ids {
		if o, _ := e.w.ops.Find(id); o != nil {
			do(o)
		}
	}
}

// cancelable reports false for what has been promised to go out, and for what
// ends with other ops.
func (o *op) cancelable() bool {
	if o.stage == cut {
		return o.blocks.hasCancelablePart()
	}
	return o.stage != loose && o.stage != staged && o.stage != spent && o.flags&Inject == 0 && !o.recalling()
}

// abort ends o at once, whatever its stage and whatever the peer does. Only a send
// that is exported to a device ends later, within recallFor, and so does a transfer that has such a part.
func (o *op) abort(err error) {
	if o.serving {
		o.stopServing(err)
		return
	}
	switch o.stage {
	case deferred:
		o.deferred.Counter.RemoveTrigger(&o.deferred.trigger)
		o.fail(&Failure{Err: err})
	case outgoing:
		o.ep.dgram.end(o, err)
	case posted, loose: // the latter is a receive that has just been taken out of its queue
		o.withdraw(&Failure{Err: err})
	case matched:
		m := o.message
		m.letGo()
		m.end(o, err)
		m.drop()
	default:
		o.conn.abortSend(o, err)
	}
}

func (c *conn) abortSend(o *op, err error) {
	switch c.unsettle(o); {
	case o.blocks != nil:
		o.abortBlocks(err)
		return
	case o.pin != nil:
		c.recall(o, err)
		return
	case o.stage == moving:
		c.settleDevice()
	case o.stage == writing:
		if !c.Link.CopyBody() {
			c.failSend(o, err)
			c.End(errno.ConnAborted.With("a long send was canceled"))
			return
		}
	}
	if o.exported {
		c.Link.Direct.Revoke()
	}
	id, offered := o.id, o.offered
	if c.failSend(o, err); offered {
		c.Emit(&wire.Frame{Kind: wire.Abort, ID: id})
	}
	c.Schedule()
}

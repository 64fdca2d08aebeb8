package engine

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/engine/blocks"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// A transfer of blocks is one op, which begins in its turn like any access. Its blocks are then checked, and cut
// into ordinary accesses as the link has room for them. Those are its parts, and its notice is the last.

// A BlockRequest describes a transfer.
type BlockRequest struct {
	Blocks          blocks.Selection
	Peer            Addr
	Context         uint64
	Flags, Defaults Flags    // with Read or Write
	Notice          *Request // a message to follow the data, or nil
}

// A BlockTransfer is the state of one, which its caller provides so that posting allocates nothing.
type BlockTransfer struct {
	Moved  atomic.Int64 // bytes so far
	posted atomic.Bool
	check  blocks.Check
	transferState
}

// transferState is the part that each post starts afresh.
type transferState struct {
	blocks blocks.Selection
	cutter blocks.Cutter
	notice Request // with the flags that it takes effect with, and with none once it is a part
	parts  list.List[op]

	checking, checked bool
	committed         bool
	stopping          bool // its parts are being aborted
}

// PostBlocks starts a transfer whose outcome goes to the completion queue.
func (e *Endpoint) PostBlocks(t *BlockTransfer, r *BlockRequest) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.Lock()
	defer e.w.Unlock()
	_, err := e.startBlocks(t, r, false)
	if err != nil {
		e.w.ReleaseHeld()
	}
	return err
}

// MoveBlocks makes a transfer and waits for the outcome, which it returns unless it is success.
func (e *Endpoint) MoveBlocks(ctx context.Context, t *BlockTransfer, r *BlockRequest) *Failure {
	if err := e.enter(ctx); err != nil {
		return &Failure{Err: err}
	}
	defer e.w.Unlock()
	o, err := e.startBlocks(t, r, true)
	return e.outcome(ctx, o, err)
}

// startBlocks accepts r. The op that it returns is of use only if it is blocking.
func (e *Endpoint) startBlocks(t *BlockTransfer, r *BlockRequest, blocking bool) (o *op, err error) {
	flags, notice, err := e.tx.AdmitBlocks(r.Flags, r.Defaults, r.Notice)
	switch {
	case err != nil:
		return nil, err
	case !blocking && e.tx.IsFull():
		return nil, errno.Again
	case t.posted.Swap(true):
		return nil, errno.Busy.With("the transfer is under way already")
	}
	t.Moved.Store(0)
	var c *conn
	if r.Blocks.Len() > 0 || r.Notice != nil || flags&Fence != 0 {
		c, err = e.connTo(r.Peer)
	}
	if err == nil {
		o = e.accept(&e.tx, &Request{Context: r.Context}, flags, blocking)
	}
	if c == nil {
		if t.posted.Store(false); o != nil {
			o.sent()
		}
		return o, err
	}
	o.blocks, t.blocks, t.notice = t, r.Blocks, notice
	e.posts++
	o.order = e.posts
	if c.place(o, accessing); blocking || r.Blocks.Len() <= wire.MaxBlocks {
		c.Schedule()
	} else {
		c.w.Postpone(&c.Task) // its caller is not to wait for any of it
	}
	return o, nil
}

// stopCutting has the transfer o make no more parts of its blocks, because none is left or because of a failure.
func (o *op) stopCutting(failure *Failure) {
	if o.failure = cmp.Or(o.failure, failure); failure != nil {
		o.dropUnbegun()
	}
	o.moveTo(cut)
	o.reviewBlocks()
}

func (o *op) moveTo(s stage) {
	if c := o.conn; o.stage != s {
		c.unlink(o)
		c.place(o, s)
	}
}

// reviewBlocks takes the transfer o further, if that has no part left.
func (o *op) reviewBlocks() {
	t, c := o.blocks, o.conn
	switch {
	case o.stage == cutting || !t.parts.Empty() || t.stopping:
	case o.failure == nil && t.notice.Flags != 0:
		// What waits for the transfer to end would also keep its notice waiting.
		c.ended(o)
		part := o.newPart(t.notice.Flags, 0)
		t.notice.Fill(&part.buf)
		part.tag, part.data, part.order, part.stage = t.notice.Tag, t.notice.Data, o.order, queued
		later := c.queued.Head()
		for later != nil && later.Value.order < o.order {
			later = later.Next()
		}
		c.queued.Insert(&part.node, part, later)
		t.notice, c.unqueued = Request{}, 0
		c.Schedule()
	default:
		if c.unlink(o); o.failure != nil {
			o.failure.Committed = t.committed
		}
		o.stage, o.buf.Len, o.blocks, t.transferState = over, int(t.Moved.Load()), nil, transferState{}
		t.posted.Store(false)
		o.sent()
		c.Schedule() // others may have waited behind it, and so may a Bye
	}
}

// abortBlocks is abort for a transfer. It ends with its last part.
func (o *op) abortBlocks(err error) {
	t := o.blocks
	t.stopping = true
	o.stopCutting(&Failure{Err: err, Name: o.conn.Name()})
	t.abortParts(err)
	t.stopping = false
	o.reviewBlocks()
}

func (t *BlockTransfer) abortParts(err error) {
	for n := t.parts.Head(); n != nil; {
		if n.Value.recalling() {
			n = n.Next()
		} else {
			n.Value.abort(err)
			n = t.parts.Head() // that may have ended others
		}
	}
}

func (t *BlockTransfer) hasCancelablePart() bool {
	for part := range t.parts.All {
		if part.cancelable() {
			return true
		}
	}
	return false
}

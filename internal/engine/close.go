package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

var (
	errEndpointClosed = errno.Canceled.With("the endpoint was closed")
	errLeftOurselves  = errno.Shutdown.With("only the connection, since this endpoint has shut down")
)

// Shutdown refuses new peers and sends, lets transfers finish, and takes leave
// of each peer. It returns when they have all confirmed, or ctx has ended.
func (e *Endpoint) Shutdown(ctx context.Context) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.lock()
	defer e.w.unlock()
	if e.phase == closing {
		return errClosed
	}
	e.leave(draining)
	if !e.awaitDrained(ctx) {
		return ctx.Err()
	}
	return e.takeLoss()
}

// Close cancels what is outstanding, and spends at most the linger time on
// getting out what has been reported sent.
func (e *Endpoint) Close() error {
	e.setup.Lock()
	already := e.closed
	e.closed = true
	e.setup.Unlock()
	if already {
		return errClosed
	}
	var err error
	if e.enabled.Load() {
		err = e.disable()
		defer e.w.release()
	}
	if e.av != nil {
		e.av.unbind(e)
	}
	e.setup.Lock()
	defer e.setup.Unlock()
	e.unbind(&e.tx)
	e.unbind(&e.rx)
	return err
}

func (e *Endpoint) disable() error {
	w := e.w
	w.lock()
	defer w.unlock()
	w.releaseHeld()
	e.rx.allowed = 0
	e.leave(closing)
	e.cancelAll(nil)
	for c := range e.conns.All {
		for m := range c.incomplete {
			if m.recv != nil && m.recv.ep != e {
				m.recv.abort(errEndpointClosed) // a shared context's, but e's once it has matched
			}
		}
		if m := c.stalled; m != nil {
			m.dequeue()
			m.drop()
		}
	}
	ctx, cancel := w.within(e.cfg.Linger)
	defer cancel()
	e.awaitDrained(ctx)
	late := errno.TimedOut.With(fmt.Sprintf("not confirmed within %v", e.cfg.Linger))
	for !e.conns.Empty() {
		e.conns.First().end(late)
	}
	e.endInquiries()
	for c := range e.draining.All {
		c.link.Close()
		c.drainEnded(late)
	}
	for x := e.room.waiters.First(); x != nil; x = e.room.waiters.First() {
		e.room.drop(x)
		x.done(false)
	}
	w.loop.Stop(&e.room.timer)
	if e.room.idle = nil; e.postbox != nil {
		e.postbox.close()
	}
	for !e.kept.Empty() {
		e.kept.First().free()
	}
	if e.directory = (directory{}); e.sharedRx != nil {
		e.sharedRx.removeMember(e)
	}
	if t := &e.totals; !e.isSharedRx {
		e.cfg.Log.Info("endpoint closed", "sent_bytes", t.SentBytes, "received_bytes", t.ReceivedBytes)
	}
	return e.takeLoss()
}

// leave moves on to the given phase.
func (e *Endpoint) leave(p phase) {
	e.phase, e.tx.allowed = p, 0
	if e.lobby != nil {
		e.lobby.close()
	} else if seat := e.seat(); seat != nil {
		seat.CompareAndSwap(e, nil)
	}
	e.endInquiries()
	for c := range e.conns.All {
		c.leaving = true
		c.setStanding(false)
		c.touch()
		c.watch()
	}
}

// takeLeave says Bye on c, which is idle, unless a claimed message still needs it.
func (c *conn) takeLeave() {
	for m := range c.arriving.All {
		if m.claimed && m.offer && c.ep.phase == draining {
			c.standBy()
			return
		}
	}
	c.emit(&wire.Frame{Kind: wire.Bye, ID: c.read})
	c.mute = true
	c.setStanding(false)
	for m := range c.arriving.All {
		if m.undecided && c.compat == nil {
			m.abandon(errLeftOurselves)
		}
	}
}

// standBy lets Shutdown return once the peer has confirmed all that it would have by closing.
func (c *conn) standBy() {
	if c.lastWord == 0 {
		c.lastWord = c.written + uint64(c.out.Len())
		c.wanted = c.lastWord
	}
	if c.receiptFor >= c.lastWord || c.compat != nil && c.out.Len() == 0 {
		c.setStanding(true)
		c.ep.checkDrained()
	}
}

func (c *conn) setStanding(on bool) {
	switch {
	case on && !c.standing:
		c.ep.standing++
	case !on && c.standing:
		c.ep.standing--
	}
	c.standing = on
}

// hangUp ends the stream, all of which has been written.
func (c *conn) hangUp() {
	switch {
	case c.traits.Durable && c.ep.phase == closing:
		c.end(errno.Shutdown)
	case c.compat != nil:
		c.socket().CloseWrite()
	}
	// Otherwise c reads on until the peer closes. Closing first could reset the
	// connection, and destroy what the peer has yet to read.
}

// awaitDrained waits until e has no connection, and reports false if ctx ends first.
func (e *Endpoint) awaitDrained(ctx context.Context) bool {
	for c := range e.conns.All {
		// A provisional connection stays, since the peer may have sent on it already.
		// So does one whose request is out, unless nothing more can be received.
		if c.state == dialing && !c.unbegun() && (e.phase == closing || !c.requested()) {
			c.end(errno.Shutdown)
		}
	}
	if e.isDrained() {
		return true
	}
	o := e.newOp(0, 0)
	o.blocking = true
	e.drainers = append(e.drainers, o)
	ok := e.w.await(ctx, o)
	e.drainers = slices.DeleteFunc(e.drainers, func(other *op) bool { return other == o })
	o.free()
	return ok
}

// lose notes, while e is leaving, that a peer may not get all that was sent to it.
func (e *Endpoint) lose(name string, err error) {
	if e.phase != running && e.lost == nil {
		e.lost = errno.IO.Wrap(fmt.Errorf("messages to %s may be lost: %w", name, err))
	}
}

func (e *Endpoint) takeLoss() (err error) {
	err, e.lost = e.lost, nil
	return err
}

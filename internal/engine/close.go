package engine

import (
	"context"
	"fmt"

	"github.com/weft-fabric/weft/internal/errno"
)

var (
	errEndpointClosed = errno.Canceled.With("the endpoint was closed")
	errLeftOurselves  = errno.Shutdown.With("only the connection, since this endpoint has shut down")
)

// Shutdown refuses new peers and sends, lets transfers finish, and takes leave
// of each peer. It returns when they have all confirmed, or ctx has ended.
func (e *Endpoint) Shutdown(ctx context.Context) error {
	if err := e.lockOpen(); err != nil {
		return err
	}
	defer e.w.Unlock()
	e.leave(shutDown, errShutDown)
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
		defer e.w.Release()
	}
	if e.av != nil {
		e.av.Unbind(&e.subscription)
	}
	e.setup.Lock()
	defer e.setup.Unlock()
	e.unbind(&e.tx)
	e.unbind(&e.rx)
	return err
}

func (e *Endpoint) disable() error {
	w := e.w
	w.Lock()
	defer w.Unlock()
	w.ReleaseHeld()
	e.rx.Shut(errClosed)
	e.leave(closing, errClosed)
	e.fed.Close(&w.Worker)
	if e.cancelAll(nil); e.spareRecv != nil {
		e.spareRecv.free()
		e.spareRecv = nil
	}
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
	ctx, cancel := w.Within(e.cfg.Linger)
	defer cancel()
	e.awaitDrained(ctx)
	late := errno.TimedOut.With(fmt.Sprintf("not confirmed within %v", e.cfg.Linger))
	for !e.conns.Empty() {
		e.conns.First().end(late)
	}
	e.inquiries.End()
	for c := range e.draining.All {
		c.link.Conn.Close()
		c.drainEnded(late)
	}
	if e.rails != nil {
		e.rails.Close()
	}
	if e.room.Close(); e.dgram != nil {
		e.dgram.close()
	}
	for !e.kept.Empty() {
		e.kept.First().free()
	}
	for _, p := range e.resting {
		e.endRest(p, errEndpointClosed)
	}
	e.handles.Close(w.Loop, e.dropHandle)
	if e.directory = (directory{}); e.sharedRx != nil {
		e.sharedRx.removeMember(e)
	}
	if t := &e.totals; !e.isSharedRx {
		e.cfg.Log.Info("endpoint closed", "sent_bytes", t.SentBytes, "received_bytes", t.ReceivedBytes)
	}
	return e.takeLoss()
}

// leave moves on to the given phase, in which sends fail with err.
func (e *Endpoint) leave(p phase, err error) {
	e.phase = p
	e.tx.Shut(err)
	e.stopListening()
	e.inquiries.End()
	for c := range e.conns.All {
		c.leaving = true
		c.setStanding(false)
		c.Schedule()
		c.watch()
	}
}

func (e *Endpoint) stopListening() {
	if e.listener != nil {
		e.listener.Close()
	} else if seat := e.seat(); seat != nil {
		seat.CompareAndSwap(e, nil)
	}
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

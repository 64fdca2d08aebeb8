package engine

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

var (
	errEndpointClosed = errno.Canceled.With("the endpoint was closed")
	errDry            = errno.Shutdown.With("only its receiving, since this endpoint has been drained")
)

// Drain refuses new peers and messages. It returns when none is left to come, or ctx has ended.
func (e *Endpoint) Drain(ctx context.Context) error {
	if err := e.lockOpen(); err != nil {
		return err
	}
	defer e.w.Unlock()
	if e.dgram != nil || e.sharedRx != nil {
		return errno.NoSys.With("only an endpoint with connections and receives of its own can be drained")
	}
	return e.peers.Halt(ctx)
}

// Dry implements [session.Owner].
func (e *Endpoint) Dry() {
	e.rx.Usual = request.Usual{}
	e.withdrawAll(nil, &Failure{Err: errDry})
}

// Shutdown refuses new peers and sends, lets transfers finish, and takes leave
// of each peer. It returns when they have all confirmed, or ctx has ended.
func (e *Endpoint) Shutdown(ctx context.Context) error {
	if err := e.lockOpen(); err != nil {
		return err
	}
	defer e.w.Unlock()
	e.tx.Shut(session.ErrShutDown)
	e.peers.Leave(session.ShutDown)
	if !e.peers.AwaitDrained(ctx) {
		return ctx.Err()
	}
	return e.peers.TakeLoss()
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
	e.peers.Unbind()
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
	e.tx.Shut(errClosed)
	e.peers.Leave(session.Closing)
	e.fed.Close(&w.Worker)
	if e.cancelAll(nil); e.spareRecv != nil {
		e.spareRecv.free()
		e.spareRecv = nil
	}
	for c := range e.conns {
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
	if e.peers.Linger(); e.dgram != nil {
		e.dgram.close()
	}
	for !e.kept.Empty() {
		e.kept.First().free()
	}
	if e.peers.Close(errEndpointClosed); e.sharedRx != nil {
		e.sharedRx.removeMember(e)
	}
	if t := &e.peers.Totals; !e.isSharedRx {
		e.cfg.Log.Info("endpoint closed", "sent_bytes", t.SentBytes, "received_bytes", t.ReceivedBytes)
	}
	return e.peers.TakeLoss()
}

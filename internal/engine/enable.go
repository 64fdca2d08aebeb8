package engine

import (
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

// Enable makes e ready for operations. An RDM endpoint starts to listen.
// Enabling again only puts a context's later bindings into effect.
func (e *Endpoint) Enable() error {
	e.setup.Lock()
	defer e.setup.Unlock()
	if e.closed {
		return errClosed
	}
	first := !e.enabled.Load()
	if first {
		if err := e.start(); err != nil {
			return err
		}
	}
	e.activate(&e.tx)
	if e.activate(&e.rx); !first {
		return nil
	}
	e.peers.Subscribe()
	e.w.Lock()
	defer e.w.Unlock()
	if e.peers.Admit(); e.dgram != nil {
		e.dgram.port.Listen(true)
	}
	e.enabled.Store(true)
	return nil
}

// start gives e its worker and its name, if it has the bindings that it needs.
func (e *Endpoint) start() (err error) {
	caps, tx, rx := e.cfg.Caps, &e.tx.bound, &e.rx.bound
	switch {
	case e.isSharedRx, e.peers.IsContext() && (tx.cq != nil || rx.cq != nil):
	case caps&(Send|Read|Write) != 0 && tx.cq == nil:
		return errno.BadState.With("no completion queue is bound for sends")
	case caps&Recv != 0 && rx.cq == nil:
		return errno.BadState.With("no completion queue is bound for receives")
	case e.cfg.Connected && e.peers.Notify == nil:
		return session.ErrNoEvents
	}
	if e.w, err = e.joinWorker(); err != nil {
		return err
	}
	e.peers.Start(&e.w.Worker)
	if err = e.bindName(); err != nil {
		e.w.Release()
	}
	return err
}

// joinWorker returns the worker of e's queues, so that polling one of them takes
// one lock however many endpoints it serves.
func (e *Endpoint) joinWorker() (*worker, error) {
	if rx := e.sharedRx; rx != nil {
		rx.w.Retain()
		return rx.w, nil
	}
	for _, q := range []*complete.Queue{e.rx.bound.cq, e.tx.bound.cq} {
		if q == nil {
			continue
		}
		if w := q.Worker(); w != nil && w.Retain() {
			owner, _ := w.Owner.(*worker)
			return owner, nil
		}
	}
	return e.cfg.Group.join(&e.cfg)
}

func (e *Endpoint) bindName() error {
	e.w.Lock()
	defer e.w.Unlock()
	switch {
	case e.isSharedRx:
		return nil
	case e.cfg.MaxDatagram > 0:
		return e.bindPort()
	}
	return e.peers.Listen()
}

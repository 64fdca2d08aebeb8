package engine

import (
	"github.com/weft-fabric/weft/internal/engine/complete"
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
	if e.av != nil {
		e.subscription.Observer = e
		e.av.Subscribe(&e.subscription)
	}
	e.w.Lock()
	defer e.w.Unlock()
	if e.listener != nil {
		e.listener.AdmitTo(e.admit)
	} else if seat := e.seat(); seat != nil {
		seat.Store(e)
	} else if e.dgram != nil {
		e.dgram.port.Listen(true)
	}
	e.enabled.Store(true)
	return nil
}

// start gives e its worker and its name, if it has the bindings that it needs.
func (e *Endpoint) start() (err error) {
	caps, tx, rx := e.cfg.Caps, &e.tx.bound, &e.rx.bound
	switch {
	case e.isSharedRx, e.scalable != nil && (tx.cq != nil || rx.cq != nil):
	case caps&(Send|Read|Write) != 0 && tx.cq == nil:
		return errno.BadState.With("no completion queue is bound for sends")
	case caps&Recv != 0 && rx.cq == nil:
		return errno.BadState.With("no completion queue is bound for receives")
	case e.cfg.Connected && e.notify == nil:
		return errNoEvents
	}
	if e.w, err = e.joinWorker(); err != nil {
		return err
	}
	if e.room.Loop, e.room.Limit = e.w.Loop, e.cfg.MaxPeers; e.cfg.Connected {
		e.only = &peer{ep: e}
	} else if err = e.bindName(); err != nil {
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

// bindName makes an RDM endpoint listen, unless something does that for it.
// Callers are kept waiting until it is ready.
func (e *Endpoint) bindName() (err error) {
	if e.scalable != nil || e.isSharedRx || e.cfg.DialOnly {
		return nil
	}
	e.w.Lock()
	defer e.w.Unlock()
	if e.cfg.MaxDatagram > 0 {
		return e.bindPort()
	}
	e.cfg.Transport.Starved = e.spareDescriptor
	if e.listener, err = e.cfg.listen(e.w, e.name); err == nil {
		e.name, e.home = e.cfg.advertised(e.name, e.listener.Home.Name), e.listener.Home
	}
	return err
}

package engine

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/errno"
)

// Enable makes e ready for operations. An RDM endpoint starts to listen.
// Enabling again does nothing.
func (e *Endpoint) Enable() error {
	e.setup.Lock()
	defer e.setup.Unlock()
	caps := e.cfg.Caps
	switch {
	case e.closed:
		return errClosed
	case e.enabled.Load():
		return nil
	case caps&(Send|Read|Write) != 0 && e.tx.cq == nil:
		return errno.BadState.With("no completion queue is bound for sends")
	case caps&Recv != 0 && e.rx.cq == nil:
		return errno.BadState.With("no completion queue is bound for receives")
	case e.cfg.Connected && e.notify == nil:
		return errNoEvents
	}
	w, err := e.joinWorker()
	if err != nil {
		return err
	}
	e.w = w
	if e.cfg.Connected {
		e.only = &peer{ep: e}
	} else if err := e.bindName(); err != nil {
		w.release()
		return err
	}
	for _, s := range []*side{&e.tx, &e.rx} {
		if s.cq != nil {
			s.sink = s.cq.sinkFor(w)
		}
	}
	for _, c := range e.counters {
		if c != nil {
			c.feed(w, 1)
		}
	}
	if e.av != nil {
		e.av.subscribe(e)
	}
	w.lock()
	if e.lobby != nil {
		e.lobby.admitTo(e.admit)
	} else if seat := e.seat(); seat != nil {
		seat.Store(e)
	}
	if caps&Send != 0 {
		e.tx.allowed = sendFlags &^ (kindFlags &^ caps)
	}
	if caps&Recv != 0 && e.sharedRx == nil {
		e.rx.allowed = recvFlags &^ ((kindFlags | MultiRecv) &^ caps)
	}
	e.enabled.Store(true)
	w.unlock()
	return nil
}

// joinWorker returns the worker of e's queues, so that polling one of them takes
// one lock however many endpoints it serves.
func (e *Endpoint) joinWorker() (*worker, error) {
	if rx := e.sharedRx; rx != nil {
		rx.w.users.Add(1)
		return rx.w, nil
	}
	for _, q := range []*CQ{e.rx.cq, e.tx.cq} {
		if q == nil {
			continue
		}
		if w := q.worker(); w != nil {
			w.users.Add(1)
			return w, nil
		}
	}
	return newWorker(&e.cfg)
}

// bindName makes an RDM endpoint listen, unless something does that for it.
// Callers are kept waiting until it is ready.
func (e *Endpoint) bindName() (err error) {
	if e.scalable != nil || e.isSharedRx {
		return nil
	}
	e.w.lock()
	defer e.w.unlock()
	if e.lobby, err = openLobby(e.w, e.name, &e.cfg, nil); err == nil {
		e.name, e.origin = cmp.Or(e.cfg.Advertise, e.lobby.listener.Name()), e.lobby.listener.Origin()
	}
	return err
}

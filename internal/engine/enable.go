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
	case caps&Send != 0 && e.tx.cq == nil:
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
		e.only = new(peer)
	} else if err := e.listen(); err != nil {
		w.release()
		return err
	}
	for _, s := range []*side{&e.tx, &e.rx} {
		if s.cq != nil {
			s.sink = s.cq.sinkFor(w)
		}
	}
	w.lock()
	if caps&Send != 0 {
		e.tx.allowed = sendFlags &^ (kindFlags &^ caps)
	}
	if caps&Recv != 0 {
		e.rx.allowed = recvFlags &^ ((kindFlags | MultiRecv) &^ caps)
	}
	e.enabled.Store(true)
	w.unlock()
	return nil
}

// joinWorker returns the worker of e's queues, so that polling one of them takes
// one lock however many endpoints it serves.
func (e *Endpoint) joinWorker() (*worker, error) {
	for _, q := range []*CQ{e.rx.cq, e.tx.cq} {
		if q == nil {
			continue
		}
		if w := q.worker(); w != nil {
			w.users.Add(1)
			return w, nil
		}
	}
	return newWorker(e.cfg.Open)
}

// listen opens an RDM endpoint to callers. Until it has operations, what they
// send needs no queue.
func (e *Endpoint) listen() error {
	e.w.lock()
	defer e.w.unlock()
	l, err := newLobby(e.w, e.name, &e.cfg)
	if err != nil {
		return err
	}
	if err := l.open(e.admit); err != nil {
		l.close()
		return err
	}
	e.lobby, e.name = l, cmp.Or(e.cfg.Advertise, l.listener.Name())
	if e.av != nil {
		e.av.subscribe(e)
	}
	return nil
}

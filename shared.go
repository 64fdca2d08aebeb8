package weft

import (
	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/request"
)

// A SharedTx is a transmit queue of one size for all the endpoints bound to it.
// Operations are posted to the endpoints, and complete on their queues.
type SharedTx struct {
	domain *Domain
	queue  *request.SharedTx
	users  usage
}

// NewSharedTx returns a transmit context of the size info.Tx.Size.
func (d *Domain) NewSharedTx(info Info) (*SharedTx, error) {
	info, err := d.complete(info)
	if err == nil {
		err = d.users.add()
	}
	if err != nil {
		return nil, opError("open shared context", Address{}, err)
	}
	return &SharedTx{domain: d, queue: request.NewSharedTx(info.Tx.Size)}, nil
}

// Close closes t. It fails with [ErrBusy] while an endpoint is bound to it.
func (t *SharedTx) Close() error { return t.domain.release("shared context", t.users.close()) }

// BindSharedTx makes ep take the room for its operations from t.
func (ep *Endpoint) BindSharedTx(t *SharedTx) error {
	if t == nil {
		return opError("bind", Address{}, errNil)
	}
	return ep.bindShared(t.domain, &t.users, func() error { return ep.engine.BindSharedTx(t.queue) })
}

// A SharedRx is one queue of receives for all the endpoints bound to it, as for a
// server with many MSG connections. A receive takes a message from any of them,
// and completes on the queue of the one that the message came to. The endpoints
// share a lock, and take no receives of their own.
type SharedRx struct {
	domain *Domain
	engine *engine.Endpoint
	flags  Flags
	users  usage
}

// NewSharedRx returns a receive context with the attributes of info.Rx. Outcomes
// that concern no message, such as a canceled receive, go to q.
//
// If q is nil they go to the queue of the oldest endpoint that is bound and open.
// While there is none, peeks and Cancel fail, and Close reports nothing.
func (d *Domain) NewSharedRx(info Info, q *CompletionQueue) (*SharedRx, error) {
	r, err := d.newSharedRx(info, q)
	return r, opError("open shared context", Address{}, err)
}

func (d *Domain) newSharedRx(info Info, q *CompletionQueue) (*SharedRx, error) {
	var queue *complete.Queue
	if q != nil {
		if queue = q.queue; q.domain != d {
			return nil, errOtherDomain
		}
	}
	info, config, err := d.adopt(info, nil)
	if err != nil {
		return nil, err
	}
	e, err := engine.NewSharedRx(config, queue)
	if err != nil {
		d.users.done()
		return nil, err
	}
	return &SharedRx{domain: d, engine: e, flags: info.Rx.OpFlags}, nil
}

// PostRecv is like [Endpoint.PostRecv], but cannot be directed or triggered. If the
// endpoints have different queues, a multi-receive buffer's release comes on one
// of them, while others may still hold completions that point into it.
func (r *SharedRx) PostRecv(op *Op) error {
	err := op.immediate()
	if err == nil {
		err = r.engine.PostRecv(op.request(), engine.Flags(r.flags))
	}
	return opError("receive", Address{}, err)
}

// Cancel is like [Endpoint.Cancel].
func (r *SharedRx) Cancel(context uint64) error {
	return opError("cancel", Address{}, r.engine.Cancel(context))
}

// MinMultiRecv is like [Endpoint.MinMultiRecv].
func (r *SharedRx) MinMultiRecv() int { return r.engine.MinMultiRecv() }

// SetMinMultiRecv changes MinMultiRecv.
func (r *SharedRx) SetMinMultiRecv(n int) error { return setMinMultiRecv(r.engine, n) }

// Room returns how many more receives can be posted before [ErrAgain].
func (r *SharedRx) Room() int {
	_, recvs := r.engine.Room()
	return recvs
}

// Close cancels r's receives. It fails with [ErrBusy] while an endpoint is bound to r.
func (r *SharedRx) Close() error {
	err := r.users.close()
	if err == nil {
		err = r.engine.Close()
	}
	return r.domain.release("shared context", err)
}

// BindSharedRx makes ep receive by what is posted to r. [Endpoint.MinMultiRecv]
// is then common to all of r's endpoints.
func (ep *Endpoint) BindSharedRx(r *SharedRx) error {
	if r == nil {
		return opError("bind", Address{}, errNil)
	}
	return ep.bindShared(r.domain, &r.users, func() error { return ep.engine.BindSharedRx(r.engine) })
}

// bindShared binds ep to an object of domain d, which users keeps open for it.
func (ep *Endpoint) bindShared(d *Domain, users *usage, bind func() error) error {
	return ep.bind(func() error {
		if d != ep.domain {
			return errOtherDomain
		}
		if err := users.add(); err != nil {
			return err
		}
		if err := bind(); err != nil {
			users.done()
			return err
		}
		ep.uses = append(ep.uses, users)
		return nil
	})
}

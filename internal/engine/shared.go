package engine

import (
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
)

// An inbox is where receives and messages meet. An endpoint has one of its own,
// or uses that of a shared receive context, and then its worker too.
type inbox struct {
	owner        *Endpoint         // to which the receives are posted
	queues       [2]queues         // untagged, tagged
	claims       map[uint64]uint64 // a peek's context to its message's id
	minMultiRecv int
	pausedPorts  list.List[dgram] // have been told that there is no receive

	// Without a queue of its own, a shared context borrows the first member's.
	borrows bool
	members list.List[Endpoint]
}

type queues struct {
	posted  match.Receives
	waiting match.Messages
}

// queuesOf returns those for untagged or for tagged messages.
func (in *inbox) queuesOf(flags Flags) *queues { return &in.queues[flags&Tagged/Tagged] }

// NewSharedRx returns an enabled endpoint that has no connections. What is
// posted to it receives for the endpoints that are bound to it, and completes on
// their queues. Outcomes that concern no message go to q, if it is not nil.
func NewSharedRx(cfg *Config, q *complete.Queue) (*Endpoint, error) {
	e := NewEndpoint(cfg)
	e.isSharedRx = true
	e.cfg.Caps &= kindFlags | Recv | MultiRecv
	e.cfg.Connected, e.cfg.Directed = false, false
	// Whether success is reported is up to the binding of the endpoint that receives.
	if e.rx.bound.selective, e.borrows = true, q == nil; q != nil {
		if err := e.BindCQ(q, Recv, true); err != nil {
			return nil, err
		}
	}
	if err := e.Enable(); err != nil {
		_ = e.Close()
		return nil, err
	}
	return e, nil
}

// BindSharedRx makes e receive by what is posted to rx, which must outlast it.
func (e *Endpoint) BindSharedRx(rx *Endpoint) error {
	return e.configure(func() error {
		if e.sharedRx != nil {
			return errno.Invalid.With("the endpoint has a shared receive context already")
		}
		e.sharedRx, e.inbox = rx, rx.inbox
		return nil
	})
}

func (e *Endpoint) addMember(m *Endpoint) {
	if e.borrows {
		e.members.Add(&m.inSharedRx, m)
		e.rx.sink = e.members.First().rx.sink
	}
}

func (e *Endpoint) removeMember(m *Endpoint) {
	if !e.borrows {
		return
	}
	e.members.Drop(&m.inSharedRx)
	if e.rx.sink = nil; !e.members.Empty() {
		e.rx.sink = e.members.First().rx.sink
	}
}

// arrivedAt has the receive o complete as one of e's, where its message arrived.
func (o *op) arrivedAt(e *Endpoint) {
	if o.via = e; e != o.ep && o.flags&Silent == 0 {
		o.flags |= e.rx.reports
	}
}

// A SharedTx is a transmit queue that several endpoints take their room from.
type SharedTx struct{ room atomic.Int64 }

// NewSharedTx returns a queue of the given size.
func NewSharedTx(size int) *SharedTx {
	t := new(SharedTx)
	t.room.Store(int64(size))
	return t
}

// BindSharedTx makes e send through t.
func (e *Endpoint) BindSharedTx(t *SharedTx) error {
	return e.configure(func() error {
		if e.tx.shared != nil {
			return errno.Invalid.With("the endpoint has a shared transmit context already")
		}
		e.tx.shared = t
		return nil
	})
}

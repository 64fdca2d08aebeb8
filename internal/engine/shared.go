package engine

import (
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
)

// An inbox is where receives and messages meet. An endpoint has one of its own,
// or uses that of a shared receive context, and then its worker too.
type inbox struct {
	owner        *Endpoint         // to which the receives are posted
	queues       [2]match.Queues   // untagged, tagged
	claims       map[uint64]uint64 // a peek's context to its message's id
	minMultiRecv int
	pausedPorts  list.List[dgram] // have been told that there is no receive

	// Without a queue of its own, a shared context borrows the first member's.
	borrows bool
	members list.List[Endpoint]
}

// queuesOf returns those for untagged or for tagged messages.
func (in *inbox) queuesOf(flags Flags) *match.Queues { return &in.queues[flags&Tagged/Tagged] }

// NewSharedRx returns an enabled endpoint that has no connections. What is
// posted to it receives for the endpoints that are bound to it, and completes on
// their queues. Outcomes that concern no message go to q, if it is not nil.
func NewSharedRx(cfg *Config, q *complete.Queue) (*Endpoint, error) {
	own := *cfg
	own.Caps, own.Connected, own.Directed = cfg.Caps&(request.Kinds|Recv|MultiRecv), false, false
	e := NewEndpoint(&own)
	e.isSharedRx = true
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
		e.rx.Shut(errno.NoSys.With("the endpoint receives through a shared context"))
		return nil
	})
}

func (e *Endpoint) addMember(m *Endpoint) {
	if e.borrows {
		e.members.Add(&m.inSharedRx, m)
		e.rx.Sink = e.members.First().rx.Sink
	}
}

func (e *Endpoint) removeMember(m *Endpoint) {
	if !e.borrows {
		return
	}
	e.members.Drop(&m.inSharedRx)
	if e.rx.Sink = nil; !e.members.Empty() {
		e.rx.Sink = e.members.First().rx.Sink
	}
}

// arrivedAt has the receive o complete as one of e's, where its message arrived.
func (o *op) arrivedAt(e *Endpoint) {
	if o.via = e; e != o.ep && o.flags&Silent == 0 {
		o.flags |= e.rx.Reports
	}
}

// BindSharedTx makes e send through t.
func (e *Endpoint) BindSharedTx(t *request.SharedTx) error {
	return e.configure(func() error {
		if e.tx.Shared != nil {
			return errno.Invalid.With("the endpoint has a shared transmit context already")
		}
		e.tx.Shared = t
		return nil
	})
}

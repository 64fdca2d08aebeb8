package engine

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/flow"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/rails"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/room"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

type phase uint8

const (
	running  phase = iota
	shutDown       // by Shutdown: no new sends or peers
	closing
)

// An Endpoint is a MSG, RDM or DGRAM endpoint.
type Endpoint struct {
	cfg Config

	// setup guards the bindings, closed, and the name until Enable.
	// It is taken before the worker's lock.
	setup        sync.Mutex
	closed       bool
	enabled      atomic.Bool // w, av and sharedRx no longer change
	av           *av.Vector
	subscription av.Subscription
	notify       func(Event) // changes under the worker's lock too, once there is one
	counters     [len(counterEvents)]*complete.Counter
	sharedRx     *Endpoint
	isSharedRx   bool
	scalable     *Scalable // what e is a context of
	context      uint16

	// The rest is guarded by the lock of w.
	w        *worker
	id       uint64
	name     string
	home     session.Home // where an RDM endpoint listens
	posts    uint64
	counted  Flags // the events whose counters are in use
	phase    phase
	tx, rx   side
	conns    list.List[conn]
	draining list.List[conn] // have ended, but their links have yet to
	totals   Totals          // of which the traffic is that of connections that have ended

	*inbox
	inSharedRx list.Node[Endpoint]
	ops        list.List[op]
	spareRecv  *op                // of an earlier blocking receive, for the next
	kept       list.List[inbound] // messages of which nothing more will come
	budget     flow.Budget
	crowdedOut list.List[conn] // those with short offers that the budget had no room for

	directory                   // RDM
	listener  *session.Listener // RDM
	rails     *rails.Set        // nil until a connection has any
	admission                   // RDM
	room      room.Room
	only      *peer  // MSG
	dgram     *dgram // DGRAM
	ended     error  // why a MSG endpoint's connection is over

	fed complete.Feeds // the counters that operations have named
	halts
	drainers []*progress.Wait // wait for it to be drained
	standing int              // connections that stay only for a claimed message
	lost     error            // why Close cannot vouch for what was sent
}

var (
	errNotEnabled = errno.BadState.With("the endpoint is not enabled")
	errEnabled    = errno.BadState.With("the endpoint is enabled already")
	errClosed     = errno.BadState.With("the endpoint is closed")
	errShutDown   = errno.BadState.With("the endpoint is shut down")
)

const defaultMinMultiRecv = 64

// NewEndpoint returns an endpoint that is yet to be bound and enabled.
func NewEndpoint(cfg *Config) *Endpoint {
	e := &Endpoint{cfg: *cfg, id: cmp.Or(cfg.ID, random.Uint64()), name: cfg.Name, inbox: &inbox{minMultiRecv: defaultMinMultiRecv}}
	e.owner, e.cfg.Directed = e, cfg.Directed || cfg.Connected // at its only peer
	rules := request.Rules{Caps: cfg.Caps, InjectSize: cfg.InjectSize, Prefix: cfg.Prefix, Datagrams: cfg.MaxDatagram > 0}
	e.tx.Side, e.rx.Side = request.NewSides(rules, cfg.Tx, cfg.Rx)
	e.cfg.Transport.Counts, e.cfg.Transport.Shared = new(transport.Counts), !cfg.Connected
	e.budget.Init(cfg.Budget)
	return e
}

// configure runs change if e is still being set up. It needs no lock.
func (e *Endpoint) configure(change func() error) error {
	e.setup.Lock()
	defer e.setup.Unlock()
	switch {
	case e.closed:
		return errClosed
	case e.enabled.Load():
		return errEnabled
	}
	return change()
}

// inspect runs f under whichever lock guards e at present.
func (e *Endpoint) inspect(f func()) {
	if !e.enabled.Load() {
		e.setup.Lock()
		defer e.setup.Unlock()
	}
	if e.enabled.Load() {
		e.w.Lock()
		defer e.w.Unlock()
	}
	f()
}

// lockOpen takes the lock, unless e is not enabled or is closed.
func (e *Endpoint) lockOpen() error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	if e.w.Lock(); e.phase == closing {
		e.w.Unlock()
		return errClosed
	}
	return nil
}

// BindAV makes v the source of an RDM endpoint's handles.
func (e *Endpoint) BindAV(v *av.Vector) error {
	return e.configure(func() error {
		switch {
		case e.cfg.Connected:
			return errno.Invalid.With("a MSG endpoint takes no address vector")
		case e.av != nil:
			return errno.Invalid.With("the endpoint has an address vector already")
		}
		err := v.Bind()
		if err == nil {
			e.av = v
		}
		return err
	})
}

// BindEvents has notify called, under the worker's lock, with each event.
func (e *Endpoint) BindEvents(notify func(Event)) error {
	e.setup.Lock()
	defer e.setup.Unlock()
	switch {
	case e.closed:
		return errClosed
	case e.enabled.Load() && e.cfg.Connected:
		return errEnabled
	case e.notify != nil:
		return errHasEvents
	case e.enabled.Load():
		e.w.Lock()
		defer e.w.Unlock()
	}
	e.notify = notify
	return nil
}

// SetName sets the name that e will bind to.
func (e *Endpoint) SetName(name string) error {
	return e.configure(func() error {
		if e.scalable != nil {
			return errContextName
		} else if e.cfg.DialOnly {
			return errno.Invalid.With("an endpoint that only dials has no address")
		}
		e.name = name
		return nil
	})
}

// SetTicket replaces what e's callers must show.
func (e *Endpoint) SetTicket(t wire.Ticket) error {
	return e.configure(func() error {
		if e.cfg.Connected || e.cfg.MaxDatagram > 0 || e.scalable != nil {
			return errno.Invalid.With("only an RDM endpoint that listens itself has a ticket")
		}
		e.cfg.SetTicket(t)
		return nil
	})
}

// Name returns e's own name, which may be incomplete until it is in use.
func (e *Endpoint) Name() (name string) {
	e.inspect(func() { name = e.name })
	return name
}

// Room returns how many more sends and receives can be posted.
func (e *Endpoint) Room() (sends, recvs int) {
	e.inspect(func() { sends, recvs = e.tx.Room(), e.rx.Room() })
	return sends, recvs
}

// SetMinMultiRecv sets the space below which a multi-receive buffer is released.
func (e *Endpoint) SetMinMultiRecv(n int) {
	cmp.Or(e.sharedRx, e).inspect(func() { e.minMultiRecv = n })
}

// MinMultiRecv returns what SetMinMultiRecv set.
func (e *Endpoint) MinMultiRecv() (n int) {
	cmp.Or(e.sharedRx, e).inspect(func() { n = e.minMultiRecv })
	return n
}

// Poke makes one pass of progress.
func (e *Endpoint) Poke() {
	if e.enabled.Load() {
		e.w.Poke()
	}
}

package engine

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// An Endpoint is a MSG, RDM or DGRAM endpoint.
type Endpoint struct {
	cfg Config

	// setup guards the bindings, closed, and peers until Enable.
	// It is taken before the worker's lock.
	setup      sync.Mutex
	closed     bool
	enabled    atomic.Bool // w and sharedRx no longer change
	counters   [len(counterEvents)]*complete.Counter
	sharedRx   *Endpoint
	isSharedRx bool

	// The rest is guarded by the lock of w.
	w       *worker
	posts   uint64
	counted Flags // the events whose counters are in use
	tx, rx  side

	*inbox
	inSharedRx list.Node[Endpoint]
	ops        list.List[op]
	spareRecv  *op                // of an earlier blocking receive, for the next
	kept       list.List[inbound] // messages of which nothing more will come
	crowdedOut list.List[conn]    // those with short offers that the budget had no room for

	peers session.Set
	dgram *dgram         // of a DGRAM endpoint
	fed   complete.Feeds // the counters that operations have named
}

var (
	errNotEnabled = errno.BadState.With("the endpoint is not enabled")
	errEnabled    = errno.BadState.With("the endpoint is enabled already")
	errClosed     = session.ErrClosed
)

const defaultMinMultiRecv = 64

// NewEndpoint returns an endpoint that is yet to be bound and enabled.
func NewEndpoint(cfg *Config) *Endpoint {
	e := &Endpoint{cfg: *cfg, inbox: &inbox{minMultiRecv: defaultMinMultiRecv}}
	e.owner, e.cfg.Directed = e, cfg.Directed || cfg.Connected // at its only peer
	rules := request.Rules{Caps: cfg.Caps, InjectSize: cfg.InjectSize, Prefix: cfg.Prefix, Datagrams: cfg.MaxDatagram > 0}
	e.tx.Side, e.rx.Side = request.NewSides(rules, cfg.Tx, cfg.Rx)
	e.peers.Init(e, &e.cfg.Config, e.cfg.services())
	return e
}

// NewContext is NewEndpoint for the context of s with the given index.
func NewContext(cfg *Config, s *session.Scalable, index int) *Endpoint {
	e := NewEndpoint(cfg)
	e.peers.BecomeContext(s, index)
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
	if e.w.Lock(); e.peers.Phase() == session.Closing {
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
		case e.peers.AV != nil:
			return errno.Invalid.With("the endpoint has an address vector already")
		}
		err := v.Bind()
		if err == nil {
			e.peers.AV = v
		}
		return err
	})
}

// BindEvents has notify called, under the worker's lock, with each event.
func (e *Endpoint) BindEvents(notify func(session.Event)) error {
	e.setup.Lock()
	defer e.setup.Unlock()
	switch {
	case e.closed:
		return errClosed
	case e.enabled.Load() && e.cfg.Connected:
		return errEnabled
	case e.peers.Notify != nil:
		return session.ErrHasEvents
	case e.enabled.Load():
		e.w.Lock()
		defer e.w.Unlock()
	}
	e.peers.Notify = notify
	return nil
}

// SetName sets the name that e will bind to.
func (e *Endpoint) SetName(name string) error {
	return e.configure(func() error {
		if e.peers.IsContext() {
			return errno.Invalid.With("a context has the address of its scalable endpoint")
		} else if e.cfg.DialOnly {
			return errno.Invalid.With("an endpoint that only dials has no address")
		}
		e.peers.Name = name
		return nil
	})
}

// TakeOver makes p give up its name for e to use.
func (e *Endpoint) TakeOver(p *session.Passive) error {
	return e.configure(func() error { return e.peers.TakeOver(p) })
}

// SetTicket replaces what e's callers must show.
func (e *Endpoint) SetTicket(t wire.Ticket) error {
	return e.configure(func() error {
		if e.cfg.Connected || e.cfg.MaxDatagram > 0 || e.peers.IsContext() {
			return errno.Invalid.With("only an RDM endpoint that listens itself has a ticket")
		}
		e.cfg.SetTicket(t)
		return nil
	})
}

// Name returns e's own name, which may be incomplete until it is in use.
func (e *Endpoint) Name() (name string) {
	e.inspect(func() { name = e.peers.Name })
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

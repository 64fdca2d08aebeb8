package engine

import (
	"cmp"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

// Config describes an endpoint. The caller has filled in every default.
type Config struct {
	Open      transport.Opener
	Transport transport.Config
	Name      string // to bind to
	Advertise string // to give out instead, if not empty

	// A simulation sets these, so that nothing is left to chance.
	Driver loop.Driver
	ID     uint64

	Connected bool // MSG rather than RDM
	// MaxDatagram, if not zero, makes it a DGRAM endpoint. Each of its buffers
	// starts with Prefix bytes that are no part of the message.
	MaxDatagram, Prefix int
	// Caps holds the kinds of operation, their directions and MultiRecv.
	Caps      Flags
	Directed  bool
	SourceErr bool
	Ordered   bool // accesses keep their place among all operations to a peer
	Regions   *Regions

	Guard    *secure.Guard // nil for neither a key nor TLS
	KeyID    string        // equal for equal keys, and empty for none
	Ticket   wire.Ticket   // what an RDM endpoint's callers must show
	DialOnly bool          // an RDM endpoint does not listen

	Tx, Rx     Limits
	InjectSize int
	Budget     int // bytes for messages that no receive has matched

	MaxPeers, MaxHandshakes int // zero for no limit

	PeerTimeout time.Duration // zero for none
	Linger      time.Duration
	Log         *slog.Logger
}

// SetTicket sets the ticket, and the realm that follows from it and the key.
func (c *Config) SetTicket(t wire.Ticket) {
	if c.Ticket, c.Transport.Realm = t, c.KeyID; t != (wire.Ticket{}) {
		c.Transport.Realm += string(t[:])
	}
}

type phase uint8

const (
	running  phase = iota
	draining       // by Shutdown: no new sends or peers
	closing
)

// An Endpoint is a MSG, RDM or DGRAM endpoint.
type Endpoint struct {
	cfg Config

	// setup guards the bindings, closed, and the name until Enable.
	// It is taken before the worker's lock.
	setup      sync.Mutex
	closed     bool
	enabled    atomic.Bool // w, av and sharedRx no longer change
	av         *AV
	notify     func(Event) // changes under the worker's lock too, once there is one
	counters   [len(counterEvents)]*Counter
	sharedRx   *Endpoint
	isSharedRx bool
	scalable   *Scalable // what e is a context of
	context    uint16

	// The rest is guarded by the lock of w.
	w         *worker
	id        uint64
	name      string
	home      home // where an RDM endpoint listens
	posts     uint64
	counted   Flags // the events whose counters are in use
	phase     phase
	tx, rx    side
	conns     list.List[conn]
	connCount int
	draining  list.List[conn] // have ended, but their links have yet to
	totals    Totals          // of which the traffic is that of connections that have ended

	*inbox
	inSharedRx list.Node[Endpoint]
	ops        list.List[op]
	kept       list.List[inbound] // messages of which nothing more will come
	budget     budget

	directory          // RDM
	lobby     *lobby   // RDM
	door               // RDM
	room      room     // RDM
	only      *peer    // MSG
	postbox   *postbox // DGRAM
	ended     error    // why a MSG endpoint's connection is over

	drainers []*op // wait for it to be drained
	standing int   // connections that stay only for a claimed message
	lost     error // why Close cannot vouch for what was sent
}

var (
	errNotEnabled = errno.BadState.With("the endpoint is not enabled")
	errEnabled    = errno.BadState.With("the endpoint is enabled already")
	errClosed     = errno.BadState.With("the endpoint is closed")
	errDraining   = errno.BadState.With("the endpoint is shut down")
)

const defaultMinMultiRecv = 64

// NewEndpoint returns an endpoint that is yet to be bound and enabled.
func NewEndpoint(cfg *Config) *Endpoint {
	e := &Endpoint{cfg: *cfg, id: cmp.Or(cfg.ID, random.Uint64()), name: cfg.Name, inbox: &inbox{minMultiRecv: defaultMinMultiRecv}}
	e.owner = e
	e.tx.Limits, e.rx.Limits = cfg.Tx, cfg.Rx
	e.tx.events, e.rx.events = Send|Read|Write, Recv|RemoteRead|RemoteWrite
	e.cfg.Transport.Counts, e.cfg.Transport.Shared = new(transport.Counts), !cfg.Connected
	e.budget.init(cfg.Budget)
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
		e.w.lock()
		defer e.w.unlock()
	}
	f()
}

// BindAV makes v the source of an RDM endpoint's handles.
func (e *Endpoint) BindAV(v *AV) error {
	return e.configure(func() error {
		switch {
		case e.cfg.Connected:
			return errno.Invalid.With("a MSG endpoint takes no address vector")
		case e.av != nil:
			return errno.Invalid.With("the endpoint has an address vector already")
		}
		err := v.bind()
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
		e.w.lock()
		defer e.w.unlock()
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
	e.inspect(func() { sends, recvs = e.tx.room(), e.rx.room() })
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
		e.w.poke()
	}
}

// Package session is who an endpoint's peers are, and how it keeps a connection to each: handles,
// the handshake, identity, liveness, rests and farewells. It moves no data; a [Handler] does.
//
// All of it runs under a worker's lock, unless it says otherwise.
package session

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/flow"
	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/rails"
	"github.com/weft-fabric/weft/internal/engine/room"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Phase is how far an endpoint is toward its end.
type Phase uint8

// The phases.
const (
	Running  Phase = iota
	ShutDown       // no new sends or peers
	Closing
)

// The errors of calls in the wrong order.
var (
	ErrClosed   = errno.BadState.With("the endpoint is closed")
	ErrShutDown = errno.BadState.With("the endpoint is shut down")
)

// An Owner is the endpoint of a [Set].
type Owner interface {
	// NewConn returns a zero Conn, and the handler that embeds it.
	NewConn() (*Conn, Handler)
	// FailDirected ends the receives that only p can satisfy.
	FailDirected(p *Peer, err error)
	// Merged says that p has turned out to be q.
	Merged(p, q *Peer)
	// Dry says that no message is left to come after Halt.
	Dry()
}

// A Set has the peers and connections of one endpoint.
type Set struct {
	directory
	only  *Peer // MSG
	phase Phase
	room  room.Room

	// The owner may set these until Start, and Notify also later.
	Name   string // to bind to, and then what peers can dial
	AV     *av.Vector
	Notify func(Event)

	Budget flow.Budget
	Totals Totals // of which the traffic is that of connections that have ended

	cfg      *Config
	owner    Owner
	w        *progress.Worker
	id       uint64
	services wire.Services
	conns    list.List[Conn]
	rails    *rails.Set // nil until a connection has any
	ended    error      // why a MSG endpoint's connection is over

	subscription av.Subscription

	listener *listen.Listener // RDM
	home     listen.Home
	scalable *Scalable // what it is a context of
	context  uint16
	admission
	halts
	departure
	senders *senders // DGRAM
}

// Init readies s for an endpoint that offers the given services. It keeps cfg, and needs no lock.
func (s *Set) Init(owner Owner, cfg *Config, services wire.Services) {
	s.owner, s.cfg, s.services, s.Name, s.id = owner, cfg, services, cfg.Name, cmp.Or(cfg.ID, random.Uint64())
	cfg.Transport.Counts, cfg.Transport.Shared = new(transport.Counts), !cfg.Connected
	s.Budget.Init(cfg.Budget)
}

// Start gives s its worker. It needs no lock.
func (s *Set) Start(w *progress.Worker) {
	if s.w, s.room.Loop, s.room.Limit = w, w.Loop, s.cfg.MaxPeers; s.cfg.Connected {
		s.only = &Peer{set: s}
	}
}

// Listen binds an RDM endpoint's name, unless it has none of its own. Callers are kept waiting until Admit.
func (s *Set) Listen() (err error) {
	if s.cfg.Connected || s.cfg.DialOnly || s.scalable != nil {
		return nil
	}
	s.cfg.Transport.Starved = s.spareDescriptor
	if s.listener, err = s.cfg.listen(s.w, s.Name); err == nil {
		s.Name, s.home = s.cfg.Advertised(s.Name, s.listener.Home.Name), s.listener.Home
	}
	return err
}

// Admit lets callers in.
func (s *Set) Admit() {
	if s.listener != nil {
		s.listener.AdmitTo(s.admit)
	} else if seat := s.seat(); seat != nil {
		seat.Store(s)
	}
}

func (s *Set) stopListening() {
	if s.listener != nil {
		s.listener.Close()
	} else if seat := s.seat(); seat != nil {
		seat.CompareAndSwap(s, nil)
	}
}

// ID returns the number by which peers know the endpoint.
func (s *Set) ID() uint64 { return s.id }

// Phase returns the one that s is in.
func (s *Set) Phase() Phase { return s.phase }

// Only returns the peer of a MSG endpoint, and nil for any other.
func (s *Set) Only() *Peer { return s.only }

// Handlers yields those of the connections. The loop body may end the one that it is given.
func (s *Set) Handlers(yield func(Handler) bool) {
	s.conns.All(func(c *Conn) bool { return yield(c.handler) })
}

package simulation

import (
	"fmt"
	"strconv"
	"time"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/transport/sim"
)

const (
	maxHosts   = 4
	injectSize = 300
	caps       = engine.Msg | engine.Tagged | engine.RMA | engine.Atomic | engine.Send | engine.Recv | engine.MultiRecv |
		engine.Read | engine.Write | engine.RemoteRead | engine.RemoteWrite
)

// A host runs one process after another.
type host struct {
	number  int
	process *process
	trouble [maxHosts]trouble // with each host, in this round
	silence time.Duration     // that it has been part of, in this round

	railReset bool // in this round
}

// A process has one completion queue, and so one worker, for all its endpoints.
type process struct {
	*sim.Process
	host     *host
	dead     bool
	cq       *complete.Queue
	table    rma.Table
	region   *region // the latest
	passives []*session.Passive
}

// A seat is a name that one endpoint after another holds, or an end of a MSG connection.
type seat struct {
	name     string
	host     *host
	holder   *endpoint // the latest
	partner  *seat     // MSG
	trouble  trouble   // that its holders have given, in this round
	messages map[envelope]*op
}

type phase uint8

const (
	running phase = iota
	draining
	closing
	closed
)

type endpoint struct {
	*engine.Endpoint
	cfg     engine.Config
	number  int
	seat    *seat
	process *process
	phase   phase
	left    bool    // it has given up its name
	unmet   []*seat // those to which it had no open connection when it closed, and so no way to say so
	unsure  bool    // it has died, or reported that messages may be lost

	av        *av.Vector
	handles   map[*seat]engine.Addr
	named     map[engine.Addr]*seat // whom each handle was last given to
	relisted  map[*seat]bool        // those that it may have met as strangers
	behindNAT bool                  // it knows its peers by other names than they give
	removals  int

	pending   []*op
	claims    []*op // that are yet to be redeemed
	sightings []sighting
}

func (e *endpoint) String() string { return fmt.Sprintf("%s.%d", e.seat.name, e.number) }

func (s *schedule) populate() {
	for number := range oneOf(s, 2, 2, 3, 3, maxHosts) {
		h := &host{number: number}
		s.hosts = append(s.hosts, h)
		s.spawn(h)
		for range oneOf(s, 1, 1, 1, 2) {
			s.newSeat(h)
		}
	}
	for _, at := range s.seats {
		s.open(at)
	}
	if s.chance(15) {
		s.connect(s.seats[0].holder)
	}
}

func (s *schedule) spawn(h *host) {
	h.process = &process{Process: s.NewProcess(), host: h, cq: complete.NewQueue()}
	s.processes = append(s.processes, h.process)
}

func (s *schedule) newSeat(h *host) *seat {
	at := &seat{name: string(rune('a'+h.number)) + strconv.Itoa(len(s.seats)), host: h, messages: map[envelope]*op{}}
	s.seats = append(s.seats, at)
	return at
}

func (s *schedule) config(e *endpoint) engine.Config {
	t := e.process.NewTransport()
	cfg := engine.Config{
		Config: session.Config{
			Open: t.Open, Driver: t.Driver(), ID: s.Rand.Uint64() | 1, Rails: s.railsOf(e.seat.host), Name: e.seat.name, Connected: e.seat.partner != nil,
		},
		Caps: caps, Directed: true, Ordered: s.chance(30), Regions: &e.process.table,
		Tx:         request.Limits{Size: oneOf(s, 3, 16, 256, 256), IOVLimit: 4},
		Rx:         request.Limits{Size: oneOf(s, 3, 16, 256), IOVLimit: 4},
		InjectSize: injectSize,
	}
	cfg.Budget, cfg.Linger = oneOf(s, 2<<10, 16<<10, 64<<10, 64<<20), oneOf(s, 0, time.Millisecond, time.Second, time.Second, time.Second)
	cfg.PeerTimeout, cfg.Log = s.timeout, s.logger(e)
	return cfg
}

// open gives a seat a new holder.
func (s *schedule) open(at *seat) *endpoint {
	e := &endpoint{number: len(s.endpoints), seat: at, process: at.host.process, behindNAT: s.chance(15)}
	at.holder, s.endpoints, e.cfg = e, append(s.endpoints, e), s.config(e)
	s.note("%v opens: id %x, budget %d, linger %v, ordered %v, NAT %v", e, e.cfg.ID, e.cfg.Budget, e.cfg.Linger, e.cfg.Ordered, e.behindNAT)
	if !e.cfg.Connected {
		if e.cfg.Ticket = s.ticket; s.crowded {
			e.cfg.MaxPeers = oneOf(s, 1, 2, 2, 3)
		}
	}
	e.cfg.Table = e.cfg.ID&2 != 0
	e.Endpoint = engine.NewEndpoint(&e.cfg)
	must(e.BindCQ(e.process.cq, engine.Send|engine.Recv, false))
	if e.cfg.Connected {
		must(e.BindEvents(func(event session.Event) { s.note("%v has event %d: %v", e, event.Kind, event.Err) }))
	} else {
		e.av, e.handles, e.relisted = av.New(), map[*seat]engine.Addr{}, map[*seat]bool{}
		e.named = map[engine.Addr]*seat{}
		must(e.BindAV(e.av))
		for _, other := range s.seats {
			late := s.chance(15)
			if e.relisted[other] = late || e.behindNAT; !late && other.partner == nil {
				s.handle(e, other)
			}
		}
	}
	must(e.Enable())
	return e
}

// Package rails carries one stream over several connections, so that it has the speed of
// them all and outlasts any but the last.
//
// Two endpoints shake hands on one connection as ever. If either has rails, the listener then
// invites the dialer to its own, the dialer pairs those with its own and dials each pair, and
// the first connection is closed. The stream is cut into records, which are kept until the peer
// has taken them. Each goes on the rail that will deliver it soonest, and again on another if
// that fails or is late. The peer puts them in order and drops repeats. So the engine sees one
// ordinary connection, and its promises need nothing more.
//
// docs/wire-rails.md has the protocol. Everything runs under the lock of the endpoint's worker.
package rails

import (
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/netif"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
)

// A Rail is one of this host's ways into the network.
type Rail struct {
	Name      string       // for showing
	Addr      netip.Prefix // its address, and the length of its subnet
	Interface string       // to which its sockets are tied, if not empty
	Crowded   bool         // another interface is on its subnet
	Seat      Seat         // of its RDMA device
}

// Config holds the settings of a [Set].
type Config struct {
	// Rails has an entry for each kind of connection that can be a rail, by the name in its
	// traits. If that is empty, this side keeps to the interface of the first connection.
	Rails map[string][]Rail

	Transport     transport.Config
	Guard         *secure.Guard
	MaxHandshakes int
	Timeout       time.Duration // of peers; zero for none
	Log           *slog.Logger
}

// A Set is an endpoint's rails, and its streams over them.
type Set struct {
	cfg     Config
	w       *progress.Worker
	ends    []*end
	invited map[uint64]*Bond
	totals  []*Total
}

// An end is a rail in use by one kind of connection.
type end struct {
	Rail
	kind   string
	on     transport.Transport
	total  *Total
	pinner transport.RailPinner // nil without an RDMA device

	// Once a dialer has been invited. The second is not tied to the interface.
	listeners [2]*listen.Listener
}

// NewSet returns a set that has no streams yet.
func NewSet(w *progress.Worker, cfg Config) *Set {
	// A rail never changes its worker, and has a queue pair of its own that can be broken.
	cfg.Transport.Shared, cfg.Transport.XRC = true, false
	return &Set{cfg: cfg, w: w, invited: map[uint64]*Bond{}}
}

// endsFor returns this side's rails for a stream that has begun on first.
func (s *Set) endsFor(first transport.Conn) (ends []*end) {
	kind := first.Traits().Name
	for _, r := range s.cfg.Rails[kind] {
		ends = append(ends, s.end(kind, r))
	}
	local, _ := first.Names()
	at, err := netip.ParseAddrPort(local)
	if len(ends) > 0 || err != nil {
		return ends
	}
	ip := at.Addr().Unmap()
	if i := slices.IndexFunc(s.ends, func(e *end) bool { return e.kind == kind && e.ip() == ip }); i >= 0 {
		return s.ends[i : i+1]
	}
	return []*end{s.end(kind, railAt(ip))}
}

// railAt returns the rail that has ip.
func railAt(ip netip.Addr) Rail {
	all, _ := netif.List() // without them, the address alone will do
	if found := netif.Select(all, []netip.Addr{ip}); len(found) > 0 {
		return On(found[0], all)
	}
	return Rail{Name: ip.String(), Addr: netip.PrefixFrom(ip, ip.BitLen())}
}

// On returns the rail at a, which is one of a host's addresses.
func On(a netif.Addr, all []netif.Addr) Rail {
	crowded := slices.ContainsFunc(all, func(other netif.Addr) bool {
		return other.Interface != a.Interface && other.Subnet.Overlaps(a.Subnet) && a.IP.Zone() == ""
	})
	return Rail{Name: a.Interface, Addr: netip.PrefixFrom(a.IP, a.Subnet.Bits()), Interface: a.Interface, Crowded: crowded}
}

// ip returns r's address, with the zone that a prefix cannot hold.
func (r *Rail) ip() netip.Addr {
	if ip := r.Addr.Addr(); ip.IsLinkLocalUnicast() {
		return ip.WithZone(r.Interface)
	}
	return r.Addr.Addr()
}

func (s *Set) end(kind string, r Rail) *end {
	if i := slices.IndexFunc(s.ends, func(e *end) bool { return e.kind == kind && e.Rail == r }); i >= 0 {
		return s.ends[i]
	}
	e := &end{Rail: r, kind: kind, on: s.w.Transport, total: s.total(r.Name)}
	if chooser, ok := e.on.(transport.Chooser); ok {
		e.on = chooser.Leg(kind)
	}
	if devices, ok := e.on.(transport.Devices); ok {
		var err error
		if e.pinner, err = devices.Pinner(r.ip(), &s.cfg.Transport); err != nil {
			s.cfg.Log.Warn("rail without direct access", "rail", r.Name, "error", err)
		}
	}
	s.ends = append(s.ends, e)
	return e
}

// transportConfig returns the settings for a socket of e.
func (s *Set) transportConfig(e *end, loose bool) transport.Config {
	cfg := s.cfg.Transport
	if !loose {
		cfg.Tie = e.Interface
	}
	return cfg
}

// Close stops listening. Every stream has been closed.
func (s *Set) Close() {
	for _, e := range s.ends {
		for _, l := range e.listeners {
			if l != nil {
				l.Close()
			}
		}
	}
}

// A Relay is the handler of a connection that may become the first of a [Bond].
type Relay struct{ transport.Handler }

// Doubt implements [transport.Doubter].
func (r *Relay) Doubt() { doubt(r.Handler) }

func doubt(h transport.Handler) {
	if h, ok := h.(transport.Doubter); ok {
		h.Doubt()
	}
}

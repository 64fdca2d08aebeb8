package weft

import (
	"crypto/tls"
	"log/slog"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/setup"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Config holds the settings of one endpoint that discovery has no say in.
// A nil Config or a zero field means the default, which the environment may
// supply: see [Settings].
type Config struct {
	// PeerTimeout is how long a peer may stay silent, while something waits on
	// it, before it counts as dead. The default is 30 s; negative means no limit.
	PeerTimeout time.Duration

	// WatchIdle applies PeerTimeout to every peer, also while nothing waits on it, so that a
	// frozen one is noticed. An idle connection then exchanges a few bytes now and then,
	// and is not closed to make room. False leaves the choice to the environment.
	WatchIdle bool

	// Linger bounds the time that Close spends getting sent messages to their
	// peers. The default is 5 s; negative means not to wait.
	Linger time.Duration

	// Advertise is the address to give out in place of the one bound, as behind
	// a NAT or a service address. It must have a port or name.
	Advertise Address

	// PortLow and PortHigh bound the port of an endpoint that asks for none.
	// One alone leaves the other at 1024 or 65535.
	PortLow, PortHigh uint16

	// MTU bounds the IP packets of udp and of DGRAM endpoints, below what the
	// interface allows. It is at least 576.
	MTU int

	// PreferXRC has an RDM endpoint use XRC on an RDMA device that has it.
	// False leaves the choice to the environment.
	PreferXRC bool

	// TrafficClass is the byte that RDMA puts in the IP or global route header of its packets:
	// the DSCP times 4, plus the ECN bits. A lossless RoCE network picks the priority by it.
	TrafficClass uint8

	// ServiceLevel, from 0 to 15, is that of RDMA's packets on InfiniBand, and their VLAN priority on
	// RoCE where the driver heeds it. Zero leaves this, like TrafficClass, to the system.
	ServiceLevel uint8

	// Rails names the network interfaces or RDMA devices to use at once. Long transfers are spread over
	// them, and go on when one fails. A name given twice makes two flows. Without any, IP keeps
	// to one interface, and all RDMA devices are used unless the endpoint is bound to one's address.
	Rails []string

	// SHMDir is a directory for shm's sockets, for peers that share it but not a
	// network namespace. The default is the abstract socket namespace.
	SHMDir string

	// SHMUsers are the ids of other users whose processes shm is to talk to. Each
	// side must list the other.
	SHMUsers []int

	// AuthKey is a secret that both sides of every connection must prove to hold. On
	// tcp, udp and ofi it also encrypts the connection, by TLS 1.3, and auto then does not
	// move to RDMA. A key that can be guessed can be found from a recorded handshake: use
	// 32 random bytes. A DGRAM endpoint has no connections, and fails to open with a key.
	AuthKey []byte

	// TLS encrypts every connection, with the endpoint as the client when it dials and as the
	// server when it is dialed. So an RDM endpoint needs Certificates and RootCAs,
	// and for mutual authentication ClientAuth and ClientCAs. Without a ServerName,
	// the host in the peer's address is verified. On auto, peers on this host make the
	// handshake and then use shared memory. Providers shm and verbs fail to open.
	TLS *tls.Config

	// Ticket, unless it is zero, closes an RDM endpoint to all callers but those that
	// have inserted its address by [AddressVector.InsertWithTicket].
	Ticket Ticket

	// TrustedFabric says that everyone who can reach the fabric is trusted. It lets a device move bytes
	// by itself although others could then guess its keys, and so reach regions and messages that are under
	// way: under provider ofi, on iWARP, and with a few other RDMA drivers. Without it, and always
	// with a key or TLS, Weft copies there.
	TrustedFabric bool

	// DialOnly keeps an RDM endpoint from listening. It has no address, and its peers
	// answer it over the connections that it makes.
	DialOnly bool

	// MaxPeers bounds an RDM endpoint's connections, or a passive endpoint's unanswered
	// requests. At the limit an RDM endpoint closes the connection that has been idle longest,
	// and dials again when that is needed. If it can close none, callers are refused and an
	// operation that would dial fails with [ErrBusy]. The default is 16,384; negative means no limit.
	MaxPeers int

	// MaxHandshakes bounds the callers that have yet to introduce themselves. Past
	// it the oldest is dropped. The default is 1,024; negative means no limit.
	MaxHandshakes int

	// Worker, if not nil, is shared with the other endpoints of this provider that name it. An
	// endpoint that is bound to a queue in use goes with the endpoints of that queue instead.
	Worker *Worker

	// Logger is told of connections that open, end, stall or are refused. It is called
	// with the endpoint locked, so its handler must not use the endpoint, nor one that
	// shares a queue or a Worker with it.
	Logger *slog.Logger
}

// DefaultLinger is what a [Config.Linger] of zero means, unless the environment has another.
const DefaultLinger = 5 * time.Second

// engineConfig describes the endpoint that a complete info and c ask for. It gives
// a DGRAM info the sizes of its interface.
func (c *Config) engineConfig(info *Info) (*engine.Config, error) {
	if c == nil {
		c = new(Config)
	}
	p := providerNamed(info.Provider)
	cfg := &engine.Config{
		Caps:       engineCaps(info.Caps),
		Ordered:    info.Tx.MsgOrder&^freeOrder != 0,
		Directed:   info.Caps&CapDirectedRecv != 0,
		SourceErr:  info.Caps&CapSourceErr != 0,
		Tx:         request.Limits{Size: info.Tx.Size, IOVLimit: info.Tx.IOVLimit},
		Rx:         request.Limits{Size: info.Rx.Size, IOVLimit: info.Rx.IOVLimit},
		InjectSize: info.Tx.InjectSize,
		Prefix:     info.Endpoint.MsgPrefixSize,
	}
	cfg.Config = session.Config{
		Connected:     info.Endpoint.Type == MSG,
		Budget:        info.Rx.TotalBufferedRecv,
		MaxPeers:      c.MaxPeers,
		MaxHandshakes: c.MaxHandshakes,
		PeerTimeout:   c.PeerTimeout,
		Linger:        c.Linger,
		WatchIdle:     c.WatchIdle,
		DialOnly:      c.DialOnly,
		Ticket:        wire.Ticket(c.Ticket),
		Log:           c.Logger,
		ExplainEnd: func(name string, why error) error {
			return p.failure("connection to", &engine.Failure{Err: why, Name: name})
		},
		Transport: transport.Config{
			Interface:    info.Domain.Name,
			PortLow:      c.PortLow,
			PortHigh:     c.PortHigh,
			Dir:          c.SHMDir,
			Users:        slices.Clone(c.SHMUsers),
			MTU:          c.MTU,
			XRC:          c.PreferXRC,
			Trusts:       c.TrustedFabric,
			TrafficClass: c.TrafficClass,
			ServiceLevel: c.ServiceLevel,
		},
	}
	r := setup.Request{Provider: p.Provider, Where: info.where(), Advertise: c.Advertise.inFabric(), Rails: c.Rails, AuthKey: c.AuthKey, TLS: c.TLS}
	if c.Worker != nil {
		r.Groups = &c.Worker.groups
	}
	if info.Endpoint.Type == DGRAM {
		r.Datagrams = new(info.datagramSizes())
	}
	if err := r.Finish(cfg); err != nil {
		return nil, err
	}
	if r.Datagrams != nil {
		info.Endpoint.MaxMsgSize, info.Tx.InjectSize = cfg.MaxDatagram, cfg.MaxDatagram
	}
	return cfg, nil
}

func engineCaps(caps Caps) engine.Flags {
	return engine.Flags(caps & (CapMsg | CapTagged | messageModifiers | memoryCaps | memoryModifiers | CapMultiRecv))
}

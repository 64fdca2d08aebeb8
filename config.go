package weft

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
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

const (
	defaultPeerTimeout   = 30 * time.Second
	defaultMaxPeers      = 1 << 14
	defaultMaxHandshakes = 1 << 10
)

// engineConfig describes the endpoint that a complete info and c ask for.
func (c *Config) engineConfig(info *Info) (*engine.Config, error) {
	if c == nil {
		c = new(Config)
	}
	env, err := fabric.ReadEnv()
	if err != nil {
		return nil, err
	}
	p := providerNamed(info.Provider)
	opener, err := p.Opener(info.Fabric)
	if err != nil {
		return nil, err
	}
	cfg := &engine.Config{
		Group:      c.Worker.groupOf(opener),
		Caps:       engineCaps(info.Caps),
		Ordered:    info.Tx.MsgOrder&^freeOrder != 0,
		Directed:   info.Caps&CapDirectedRecv != 0,
		SourceErr:  info.Caps&CapSourceErr != 0,
		Tx:         request.Limits{Size: info.Tx.Size, IOVLimit: info.Tx.IOVLimit},
		Rx:         request.Limits{Size: info.Rx.Size, IOVLimit: info.Rx.IOVLimit},
		InjectSize: info.Tx.InjectSize,
	}
	cfg.Config = session.Config{
		Open:          *opener,
		Connected:     info.Endpoint.Type == MSG,
		MaxPeers:      max(cmp.Or(c.MaxPeers, env.MaxPeers, defaultMaxPeers), 0),
		MaxHandshakes: max(cmp.Or(c.MaxHandshakes, env.MaxHandshakes, defaultMaxHandshakes), 0),
		Budget:        info.Rx.TotalBufferedRecv,
		PeerTimeout:   max(cmp.Or(c.PeerTimeout, env.PeerTimeout, defaultPeerTimeout), 0),
		Linger:        max(cmp.Or(c.Linger, env.Linger, DefaultLinger), 0),
		WatchIdle:     c.WatchIdle || env.WatchIdle,
		DialOnly:      c.DialOnly,
		Log:           cmp.Or(c.Logger, env.Logger()),
		ExplainEnd: func(name string, why error) error {
			return p.failure("connection to", &engine.Failure{Err: why, Name: name})
		},
		Transport: transport.Config{
			PortLow: env.PortLow, PortHigh: env.PortHigh,
			Interface: cmp.Or(info.Domain.Name, env.Iface),
			Dir:       cmp.Or(c.SHMDir, env.SHMDir),
			Users:     slices.Clone(c.SHMUsers),
			MTU:       cmp.Or(c.MTU, env.MTU),
			XRC:       c.PreferXRC || env.XRC,

			TrafficClass: cmp.Or(c.TrafficClass, env.TrafficClass),
			ServiceLevel: cmp.Or(c.ServiceLevel, env.ServiceLevel),
		},
	}
	if c.SHMUsers == nil {
		cfg.Transport.Users = env.SHMUsers
	}
	key, err := c.authKey()
	if err == nil {
		cfg.Guard, err = secure.NewGuard(c.TLS.Clone(), key)
	}
	cfg.Transport.Secret, cfg.Transport.Trusts = cfg.Guard != nil, cfg.Guard == nil && (c.TrustedFabric || env.TrustedFabric)
	switch {
	case err != nil:
		return nil, err
	case (c.Ticket != Ticket{} || c.DialOnly) && info.Endpoint.Type != RDM:
		return nil, errno.Invalid.With("Ticket and DialOnly are for RDM endpoints")
	case c.DialOnly && c.Advertise != Address{}:
		return nil, errno.Invalid.With("an endpoint that only dials has no address to advertise")
	case c.TLS != nil && p.Unencrypted != "":
		return nil, errno.NoSys.With("provider " + p.Name + " has no TLS, since " + p.Unencrypted + "; tcp and udp have")
	case c.MTU != 0 && c.MTU < fabric.MinMTU:
		return nil, errno.Invalid.With(fmt.Sprintf("an MTU of %d, and the least is %d", c.MTU, fabric.MinMTU))
	case c.ServiceLevel > fabric.MaxServiceLevel:
		return nil, errno.Invalid.With(fmt.Sprintf("a service level of %d, and the highest is %d", c.ServiceLevel, fabric.MaxServiceLevel))
	case info.Endpoint.Type != DGRAM:
	case cfg.Guard != nil:
		return nil, errno.NoSys.With("a DGRAM endpoint sends bare datagrams, which neither a key nor TLS can guard")
	default:
		size, err := p.MaxDatagram(info.where(), info.datagramSizes(), cfg.Transport.MTU, env)
		if err != nil {
			return nil, err
		}
		info.Endpoint.MaxMsgSize, info.Tx.InjectSize = size, size
		cfg.MaxDatagram, cfg.Prefix, cfg.InjectSize = info.Endpoint.MaxMsgSize, info.Endpoint.MsgPrefixSize, info.Tx.InjectSize
	}
	cfg.KeyID = keyID(key)
	cfg.SetTicket(wire.Ticket(c.Ticket))
	if low, high := fabric.PortRange(c.PortLow, c.PortHigh); low > high {
		return nil, errno.Invalid.With(fmt.Sprintf("the port range %d to %d is empty", low, high))
	} else if c.PortLow|c.PortHigh != 0 {
		cfg.Transport.PortLow, cfg.Transport.PortHigh = low, high
	}
	if c.Advertise != (Address{}) {
		name, err := p.RemoteName(c.Advertise.inFabric())
		if err != nil {
			return nil, err
		}
		cfg.Advertise = func(string) string { return name }
	} else if !c.DialOnly && !p.Local {
		outside, low, high := env.Advertise, cfg.Transport.PortLow, cfg.Transport.PortHigh
		cfg.Advertise = func(name string) string { return outside.For(name, low, high) }
	}
	if !c.DialOnly {
		cfg.Name, err = p.LocalName(info.Src.inFabric())
	} else if _, reachable := p.RemoteName(info.Src.inFabric()); reachable == nil {
		err = errno.Invalid.With(fmt.Sprintf("an endpoint that only dials cannot listen at %v", info.Src))
	}
	if err != nil {
		return nil, err
	}
	return cfg, c.setRails(cfg, p.Provider, env)
}

// authKey returns nil only if no key was meant, so that a mistake opens nothing.
func (c *Config) authKey() ([]byte, error) {
	switch path := fabric.EnvAuthKeyFile.Value(); {
	case len(c.AuthKey) > 0:
		return slices.Clone(c.AuthKey), nil
	case c.AuthKey != nil:
		return nil, errno.Invalid.With("the authorization key is empty")
	case path != "":
		return fabric.ReadKeyFile(path)
	}
	return nil, nil
}

func engineCaps(caps Caps) engine.Flags {
	return engine.Flags(caps & (CapMsg | CapTagged | messageModifiers | memoryCaps | memoryModifiers | CapMultiRecv))
}

// keyID stands for a key, which it does not reveal.
func keyID(key []byte) string {
	if key == nil {
		return ""
	}
	sum := sha256.Sum256(append([]byte("weft realm"), key...))
	return string(sum[:])
}

package weft

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
)

// A Config holds the settings of one endpoint that discovery has no say in.
// A nil Config or a zero field means the default, which the environment may
// supply: see [Settings].
type Config struct {
	// PeerTimeout is how long a peer may stay silent, while something waits on
	// it, before it counts as dead. The default is 30 s; negative means no limit.
	PeerTimeout time.Duration

	// Linger bounds the time that Close spends getting sent messages to their
	// peers. The default is 5 s; negative means none.
	Linger time.Duration

	// Advertise is the address to give out in place of the one bound, as behind
	// a NAT or a service address.
	Advertise Address

	// PortLow and PortHigh bound the port of a tcp listener that asks for none.
	PortLow, PortHigh uint16

	// SHMDir is a directory for shm's sockets, for peers that share it but not a
	// network namespace. The default is the abstract socket namespace.
	SHMDir string

	// Logger is told of connections that fail or are refused. It is called with
	// the endpoint locked, so its handler must not use the endpoint.
	Logger *slog.Logger
}

const (
	defaultPeerTimeout = 30 * time.Second
	defaultLinger      = 5 * time.Second
)

// engineConfig describes the endpoint that a complete info and c ask for.
func (c *Config) engineConfig(info *Info) (*engine.Config, error) {
	if c == nil {
		c = new(Config)
	}
	env, err := readEnv()
	if err != nil {
		return nil, err
	}
	p := lookupProvider(info.Provider)
	cfg := &engine.Config{
		Open:        p.open,
		Connected:   info.Endpoint.Type == MSG,
		Caps:        engineCaps(info.Caps),
		Ordered:     info.Tx.MsgOrder&^freeOrder != 0,
		Directed:    info.Caps&CapDirectedRecv != 0,
		SourceErr:   info.Caps&CapSourceErr != 0,
		Tx:          engine.Limits{Size: info.Tx.Size, IOVLimit: info.Tx.IOVLimit},
		Rx:          engine.Limits{Size: info.Rx.Size, IOVLimit: info.Rx.IOVLimit},
		InjectSize:  info.Tx.InjectSize,
		Budget:      info.Rx.TotalBufferedRecv,
		PeerTimeout: max(cmp.Or(c.PeerTimeout, env.peerTimeout, defaultPeerTimeout), 0),
		Linger:      max(cmp.Or(c.Linger, defaultLinger), 0),
		Log:         cmp.Or(c.Logger, env.logger()),
		Transport: transport.Config{
			PortLow: env.portLow, PortHigh: env.portHigh,
			Interface: cmp.Or(info.Domain.Name, env.iface),
			Dir:       cmp.Or(c.SHMDir, env.shmDir),
		},
	}
	if c.PortLow > c.PortHigh {
		return nil, errno.Invalid.With(fmt.Sprintf("the port range %d to %d is empty", c.PortLow, c.PortHigh))
	} else if c.PortHigh != 0 {
		cfg.Transport.PortLow, cfg.Transport.PortHigh = c.PortLow, c.PortHigh
	}
	if c.Advertise != (Address{}) {
		if cfg.Advertise, err = p.remoteName(c.Advertise); err != nil {
			return nil, err
		}
	}
	cfg.Name, err = p.localName(info.Src)
	return cfg, err
}

func engineCaps(caps Caps) engine.Flags {
	return engine.Flags(caps & (CapMsg | CapTagged | messageModifiers | memoryCaps | memoryModifiers | CapMultiRecv))
}

func (env *environment) logger() *slog.Logger {
	if env.logLevel == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: *env.logLevel})).With("lib", "weft")
}

// Package setup finishes the engine's description of an endpoint. It fills in what a program has
// left to the environment or the defaults, and refuses settings that do not go together.
package setup

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/provider"
	"github.com/weft-fabric/weft/internal/wire"
)

// DefaultLinger bounds the time that closing spends on sent messages, unless a setting does.
const DefaultLinger = 5 * time.Second

const (
	defaultPeerTimeout   = 30 * time.Second
	defaultMaxPeers      = 1 << 14
	defaultMaxHandshakes = 1 << 10
)

// A Request is what a program asks of an endpoint that the engine does not take as it is.
type Request struct {
	Provider  *provider.Provider
	Where     provider.Hints
	Datagrams *provider.DatagramSizes // nil unless it is a DGRAM endpoint
	Advertise fabric.Address
	Rails     []string
	AuthKey   []byte
	TLS       *tls.Config
	Groups    *Groups // whose workers to share; may be nil
}

// Finish readies cfg for the engine. On entry cfg has the program's own settings,
// of which a zero one means the default and a negative limit means none.
func (r *Request) Finish(cfg *engine.Config) error {
	env, err := fabric.ReadEnv()
	if err != nil {
		return err
	}
	opener, err := r.Provider.Opener(r.Where.Fabric)
	if err != nil {
		return err
	}
	cfg.Open, cfg.Group = *opener, r.Groups.of(opener)
	fillDefaults(cfg, env)
	if err := r.setGuard(cfg); err != nil {
		return err
	}
	if err := r.check(cfg); err != nil {
		return err
	}
	if r.Datagrams != nil {
		if cfg.MaxDatagram, err = r.Provider.MaxDatagram(r.Where, *r.Datagrams, cfg.Transport.MTU, env); err != nil {
			return err
		}
		cfg.InjectSize = cfg.MaxDatagram
	}
	if err := r.setNames(cfg, env); err != nil {
		return err
	}
	return r.setRails(cfg, env)
}

func fillDefaults(cfg *engine.Config, env fabric.Env) {
	cfg.MaxPeers = max(cmp.Or(cfg.MaxPeers, env.MaxPeers, defaultMaxPeers), 0)
	cfg.MaxHandshakes = max(cmp.Or(cfg.MaxHandshakes, env.MaxHandshakes, defaultMaxHandshakes), 0)
	cfg.PeerTimeout = max(cmp.Or(cfg.PeerTimeout, env.PeerTimeout, defaultPeerTimeout), 0)
	cfg.Linger = max(cmp.Or(cfg.Linger, env.Linger, DefaultLinger), 0)
	cfg.WatchIdle = cfg.WatchIdle || env.WatchIdle
	cfg.Log = cmp.Or(cfg.Log, env.Logger())

	t := &cfg.Transport
	t.Interface = cmp.Or(t.Interface, env.Iface)
	t.Dir = cmp.Or(t.Dir, env.SHMDir)
	t.MTU = cmp.Or(t.MTU, env.MTU)
	t.TrafficClass = cmp.Or(t.TrafficClass, env.TrafficClass)
	t.ServiceLevel = cmp.Or(t.ServiceLevel, env.ServiceLevel)
	t.XRC = t.XRC || env.XRC
	t.Trusts = t.Trusts || env.TrustedFabric
	if t.Users == nil {
		t.Users = env.SHMUsers
	}
	if t.PortLow|t.PortHigh == 0 {
		t.PortLow, t.PortHigh = env.PortLow, env.PortHigh
	} else {
		t.PortLow, t.PortHigh = fabric.PortRange(t.PortLow, t.PortHigh)
	}
}

// check refuses the settings that are out of range, or that this endpoint cannot heed.
func (r *Request) check(cfg *engine.Config) error {
	switch p, t := r.Provider, &cfg.Transport; {
	case (cfg.Ticket != wire.Ticket{} || cfg.DialOnly) && (cfg.Connected || r.Datagrams != nil):
		return errno.Invalid.With("Ticket and DialOnly are for RDM endpoints")
	case cfg.DialOnly && r.Advertise != fabric.Address{}:
		return errno.Invalid.With("an endpoint that only dials has no address to advertise")
	case r.TLS != nil && p.Unencrypted != "":
		return errno.NoSys.With("provider " + p.Name + " has no TLS, since " + p.Unencrypted + "; tcp and udp have")
	case t.MTU != 0 && t.MTU < fabric.MinMTU:
		return errno.Invalid.With(fmt.Sprintf("an MTU of %d, and the least is %d", t.MTU, fabric.MinMTU))
	case t.ServiceLevel > fabric.MaxServiceLevel:
		return errno.Invalid.With(fmt.Sprintf("a service level of %d, and the highest is %d", t.ServiceLevel, fabric.MaxServiceLevel))
	case r.Datagrams != nil && cfg.Guard != nil:
		return errno.NoSys.With("a DGRAM endpoint sends bare datagrams, which neither a key nor TLS can guard")
	}
	return nil
}

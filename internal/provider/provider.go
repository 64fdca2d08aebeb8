// Package provider has the table of providers: which of them this system has, which addresses
// each takes, where on this host it can be, and what opens its transport.
package provider

import (
	"errors"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/auto"
	"github.com/weft-fabric/weft/internal/transport/shm"
	"github.com/weft-fabric/weft/internal/transport/tcp"
	"github.com/weft-fabric/weft/internal/transport/udp"
	"github.com/weft-fabric/weft/internal/transport/verbs"
)

// A Provider is one transport, and what discovery knows of it.
type Provider struct {
	Name        string
	Local       bool     // its addresses are names on this host, not a host and port
	Unencrypted string   // why it has no TLS, unless it has
	RailKinds   []string // the kinds of its connections that can be rails

	// Pin, if not nil, is how a region is pinned as it is registered.
	Pin func(*rma.Region) ([]transport.Pin, error)

	kin      []string // other providers whose addresses it takes
	open     transport.Opener
	onFabric func(name string) (*transport.Opener, error) // stands in for open if that differs by fabric
	missing  func() error                                 // says why this system lacks it, if it may
	locate   func(n *fabric.Negotiation, hints Hints, env fabric.Env) ([]Place, error)
}

// All lists every provider, best first, with those that this system lacks.
var All = []*Provider{
	{Name: "auto", kin: []string{"tcp", "udp"}, RailKinds: []string{"tcp", verbs.Name}, open: auto.Open, locate: locateIP},
	{Name: "tcp", kin: []string{"auto"}, RailKinds: []string{"tcp"}, open: tcp.Open, locate: locateIP},
	{Name: "shm", Local: true, Unencrypted: "its bytes never leave this host", open: shm.Opener(), missing: missingSHM, locate: locateSHM},
	{Name: "udp", kin: []string{"auto", xdpName}, RailKinds: []string{"udp"}, open: udp.Open, locate: locateIP},
	verbsProvider,
	ofiProvider,
	xdpProvider,
}

func missingSHM() error {
	if shm.Opener() == nil {
		return errors.New("it needs Linux")
	}
	return nil
}

// Lookup returns the provider of that name in any case, or nil. It may
// be one that this system lacks.
func Lookup(name string) *Provider {
	name = strings.TrimSpace(name)
	i := slices.IndexFunc(All, func(p *Provider) bool { return strings.EqualFold(p.Name, name) })
	if i < 0 {
		return nil
	}
	return All[i]
}

// Available returns the names of the providers that this system has, best first.
// Xdp is among them only if FI_PROVIDER names it.
func Available() []string {
	var list []string
	for _, p := range All {
		if p.absence() == nil && (p.Name != xdpName || namesXDP(fabric.EnvProvider.Value())) {
			list = append(list, p.Name)
		}
	}
	return list
}

// known lists the providers for a message.
func known() string { return strings.Join(Available(), ", ") }

// absence says what p would need on this system, or is nil if it is there.
func (p *Provider) absence() error {
	if p.missing == nil {
		return nil
	}
	return p.missing()
}

// Opener returns what opens p's transport on a fabric, or says what that would need on this system.
// The pointer is the same for endpoints that can share a worker.
func (p *Provider) Opener(fabric string) (*transport.Opener, error) {
	if p.onFabric != nil {
		return p.onFabric(fabric)
	}
	return &p.open, p.absence()
}

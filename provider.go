package weft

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
)

// A provider is one transport, and what discovery knows of it.
type provider struct {
	name        string
	kin         []string // other providers whose addresses it takes
	open        transport.Opener
	missing     func() error // says why this system lacks it, if it may
	unencrypted string       // why it does not heed Config.TLS, unless it does
	formats     []AddrFormat // the default first

	// offers holds one Info for each endpoint type, best first. Sizes that a
	// hint may raise are defaults, and all others are limits.
	offers []Info

	// onFabric, if not nil, stands in for open, which then differs with the fabric that the hints name.
	// What it returns has only that, and is the same for endpoints that can share a worker.
	onFabric func(name string) (*provider, error)

	// pin, if not nil, is how a region is pinned as it is registered.
	pin func(*rma.Region) ([]transport.Pin, error)

	// parseName returns the canonical form of an address after its scheme.
	parseName func(string) (string, error)

	// locate returns the places on this host that suit the hints, best first,
	// or else records in n why there are none.
	locate func(n *fabric.Negotiation, hints Info, env fabric.Env) ([]placement, error)
}

// A placement is a provider's place on this host, with its route to a peer.
type placement struct {
	fabric, domain string
	src, dest      Address
	datagram       int // the longest that it can send
}

// providers lists every provider in the order of GetInfo's results.
var providers = []*provider{
	{
		name: "auto", kin: []string{"tcp", "udp"}, open: auto.Open,
		offers:  append(networkOffers(ProtoXNet, ProtoSockTCP), datagramOffer(ProtoUDP, CapMulticast)),
		formats: ipFormats, parseName: fabric.ParseIPName, locate: locateIP,
	},
	{
		name: "tcp", kin: []string{"auto"}, open: tcp.Open,
		offers:  networkOffers(ProtoXNet, ProtoSockTCP),
		formats: ipFormats, parseName: fabric.ParseIPName, locate: locateIP,
	},
	{
		name: "shm", open: shm.Opener(), missing: missingSHM, unencrypted: "its bytes never leave this host",
		offers:  []Info{engineOffer(RDM, ProtoWeftSHM, CapLocalComm, "shm"), engineOffer(MSG, ProtoWeftSHM, CapLocalComm, "shm")},
		formats: []AddrFormat{FormatStr}, parseName: fabric.ParseSHMName, locate: locateSHM,
	},
	{
		name: "udp", kin: []string{"auto", "xdp"}, open: udp.Open,
		offers:  append(networkOffers(ProtoWeftUDP, ProtoWeftUDP), datagramOffer(ProtoUDP, CapMulticast)),
		formats: ipFormats, parseName: fabric.ParseIPName, locate: locateIP,
	},
	verbsProvider,
	ofiProvider,
	xdpProvider,
}

var ipFormats = []AddrFormat{FormatSockaddrIP, FormatSockaddr, FormatSockaddrIn, FormatSockaddrIn6}

// networkOffers returns the reliable endpoints of a provider that reaches other hosts.
func networkOffers(rdm, msg Protocol) []Info {
	return []Info{engineOffer(RDM, rdm, CapLocalComm|CapRemoteComm, ""), engineOffer(MSG, msg, CapLocalComm|CapRemoteComm, "")}
}

func missingSHM() error {
	if shm.Opener() == nil {
		return errors.New("it needs Linux")
	}
	return nil
}

// takes reports whether p can bind to or reach a.
func (p *provider) takes(a Address) bool {
	return a.provider == p.name || slices.Contains(p.kin, a.provider)
}

// Providers returns the names of the providers that this system has, in the
// grantOrder of [GetInfo]'s results. FI_PROVIDER does not narrow it. Xdp, which GetInfo
// offers only by name, is among them only if FI_PROVIDER names it.
func Providers() []string {
	var list []string
	for _, p := range providers {
		if p.absence() == nil && (p.name != xdpName || namesXDP(fabric.EnvProvider.Value())) {
			list = append(list, p.name)
		}
	}
	return list
}

// absence says what p would need on this system, or is nil if it is there.
func (p *provider) absence() error {
	if p.missing == nil {
		return nil
	}
	return p.missing()
}

// opener returns what opens p's transport on a fabric, or says what that would need on this system.
func (p *provider) opener(fabric string) (*provider, error) {
	if p.onFabric != nil {
		return p.onFabric(fabric)
	}
	return p, p.absence()
}

// lookupProvider returns the provider of that name in any case, or nil. It may
// be one that this system lacks.
func lookupProvider(name string) *provider {
	name = strings.TrimSpace(name)
	i := slices.IndexFunc(providers, func(p *provider) bool { return strings.EqualFold(p.name, name) })
	if i < 0 {
		return nil
	}
	return providers[i]
}

// knownProviders lists the providers for a message.
func knownProviders() string { return strings.Join(Providers(), ", ") }

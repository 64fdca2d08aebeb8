package weft

import (
	"math"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/auto"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/transport/shm"
	"github.com/weft-fabric/weft/internal/transport/tcp"
	"github.com/weft-fabric/weft/internal/wire"
)

// A provider is one transport, and what discovery knows of it.
type provider struct {
	name     string
	kin      []string         // other providers whose addresses it takes
	open     transport.Opener // nil if this system lacks it
	encrypts bool             // it heeds Config.TLS
	formats  []AddrFormat     // the default first

	// offers holds one Info for each endpoint type, best first. Sizes that a
	// hint may raise are defaults, and all others are limits.
	offers []Info

	// parseName returns the canonical form of an address after its scheme.
	parseName func(string) (string, error)

	// locate returns the places on this host that suit the hints, best first,
	// or else records in n why there are none.
	locate func(n *negotiation, hints Info, env environment) ([]placement, error)
}

// A placement is a provider's place on this host, with its route to a peer.
type placement struct {
	fabric, domain string
	src, dest      Address
}

// providers lists every provider in the order of GetInfo's results.
var providers = []*provider{
	ipProvider("auto", auto.Open),
	ipProvider("tcp", secure.Over(tcp.Open)),
	{
		name:    "shm",
		open:    shm.Opener(),
		formats: []AddrFormat{FormatStr},
		offers: []Info{
			engineOffer(RDM, ProtoWeftSHM, CapLocalComm, "shm"),
			engineOffer(MSG, ProtoWeftSHM, CapLocalComm, "shm"),
		},
		parseName: parseSHMName,
		locate:    locateSHM,
	},
}

// ipProvider returns a provider whose listeners speak the tcp provider's wire.
func ipProvider(name string, open transport.Opener) *provider {
	return &provider{
		name:     name,
		kin:      []string{"auto", "tcp"},
		open:     open,
		encrypts: true,
		formats:  []AddrFormat{FormatSockaddrIP, FormatSockaddr, FormatSockaddrIn, FormatSockaddrIn6},
		offers: []Info{
			engineOffer(RDM, ProtoXNet, CapLocalComm|CapRemoteComm, ""),
			engineOffer(MSG, ProtoSockTCP, CapLocalComm|CapRemoteComm, ""),
		},
		parseName: parseIPName,
		locate:    locateIP,
	}
}

// takes reports whether p can bind to or reach a.
func (p *provider) takes(a Address) bool {
	return a.provider == p.name || slices.Contains(p.kin, a.provider)
}

// The message orders. Those that are not free make operations wait for each
// other, so an endpoint keeps them only if asked.
const (
	freeOrder = OrderSAS | OrderAtomicRAR | OrderAtomicRAW | OrderAtomicWAR | OrderAtomicWAW
	fullOrder = freeOrder | OrderRAR | OrderRAW | OrderRAS | OrderWAR | OrderWAW | OrderWAS | OrderSAR | OrderSAW |
		OrderRMARAR | OrderRMARAW | OrderRMAWAR | OrderRMAWAW
)

// Bounds on the sizes that a hint may move away from their defaults.
const (
	maxQueueSize    = 1 << 20
	minBufferedRecv = 64 << 10
)

// engineOffer returns what the engine makes of a reliable transport. The
// network names its fabric and domain, and is empty if they vary by interface.
func engineOffer(typ EndpointType, protocol Protocol, reach Caps, network string) Info {
	caps := CapMsg | CapTagged | messageModifiers | memoryCaps | memoryModifiers |
		CapMultiRecv | CapTaggedMultiRecv | CapRMAEvent | CapTrigger | CapFence | reach
	contexts := 1
	if typ == RDM {
		caps |= CapDirectedRecv | CapSource | CapSourceErr | CapNamedRxCtx
		contexts = maxContexts
	}
	return Info{
		Fabric: network,
		Caps:   caps,
		Tx: TxAttr{
			OpFlags:     Report | Inject | InjectComplete | TransmitComplete | DeliveryComplete,
			MsgOrder:    fullOrder,
			InjectSize:  4096,
			Size:        1024,
			IOVLimit:    16,
			RMAIOVLimit: wire.MaxSegments,
		},
		Rx: RxAttr{
			OpFlags:           Report | MultiRecv,
			MsgOrder:          fullOrder,
			Size:              1024,
			IOVLimit:          16,
			TotalBufferedRecv: 64 << 20,
		},
		Endpoint: EndpointAttr{
			Type:            typ,
			Protocol:        protocol,
			ProtocolVersion: 1,
			MaxMsgSize:      math.MaxInt,
			MaxOrderRAWSize: math.MaxInt,
			MaxOrderWARSize: math.MaxInt,
			MaxOrderWAWSize: math.MaxInt,
			TagBits:         64,
			TxContexts:      1,
			RxContexts:      1,
		},
		Domain: DomainAttr{
			Name:             network,
			Threading:        ThreadSafe,
			ControlProgress:  ProgressAuto,
			DataProgress:     ProgressAuto,
			ResourceMgmt:     RMEnabled,
			AVType:           AVTable,
			MRKeySize:        8,
			MRIOVLimit:       1,
			CQDataSize:       8,
			Endpoints:        math.MaxInt,
			CompletionQueues: math.MaxInt,
			Counters:         math.MaxInt,
			Regions:          math.MaxInt,
			TxContexts:       math.MaxInt,
			RxContexts:       math.MaxInt,
			MaxEndpointTx:    contexts,
			MaxEndpointRx:    contexts,
			MaxSharedTx:      math.MaxInt,
			MaxSharedRx:      math.MaxInt,
		},
	}
}

// Providers returns the names of the providers that this system has, in the
// order of [GetInfo]'s results. FI_PROVIDER does not affect it.
func Providers() []string {
	var list []string
	for _, p := range providers {
		if p.available() {
			list = append(list, p.name)
		}
	}
	return list
}

func (p *provider) available() bool { return p.open != nil }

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

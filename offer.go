package weft

import (
	"math"

	"github.com/weft-fabric/weft/internal/provider"
	"github.com/weft-fabric/weft/internal/wire"
)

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

// offers holds, for each provider, one Info for each endpoint type, best first. Sizes that a
// hint may raise are defaults, and all others are limits.
var offers = map[string][]Info{
	"auto":  append(networkOffers(ProtoXNet, ProtoSockTCP), datagramOffer(ProtoUDP, CapMulticast)),
	"tcp":   networkOffers(ProtoXNet, ProtoSockTCP),
	"shm":   {engineOffer(RDM, ProtoWeftSHM, CapLocalComm, "shm"), engineOffer(MSG, ProtoWeftSHM, CapLocalComm, "shm")},
	"udp":   append(networkOffers(ProtoWeftUDP, ProtoWeftUDP), datagramOffer(ProtoUDP, CapMulticast)),
	"verbs": append(networkOffers(ProtoWeftRC, ProtoWeftRC), datagramOffer(ProtoWeftUD, 0)),
	"ofi":   networkOffers(ProtoWeftOFI, ProtoWeftOFI),
	"xdp":   append(networkOffers(ProtoWeftUDP, ProtoWeftUDP), xdpDatagrams()),
}

// formatsOf returns the address formats that p offers, the default first.
func formatsOf(p *provider.Provider) []AddrFormat {
	if p.Local {
		return []AddrFormat{FormatStr}
	}
	return []AddrFormat{FormatSockaddrIP, FormatSockaddr, FormatSockaddrIn, FormatSockaddrIn6}
}

// networkOffers returns the reliable endpoints of a provider that reaches other hosts.
func networkOffers(rdm, msg Protocol) []Info {
	return []Info{engineOffer(RDM, rdm, CapLocalComm|CapRemoteComm, ""), engineOffer(MSG, msg, CapLocalComm|CapRemoteComm, "")}
}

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
			OpFlags:     Report | Inject | InjectComplete | TransmitComplete | DeliveryComplete | MatchComplete,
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
			AVType:           AVMap,
			MRKeySize:        8,
			MRIOVLimit:       maxRegionBufs,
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

// prefixSize is that of prefix mode. Nothing is put there: the mode is for programs
// that are written for devices which need it.
const prefixSize = 8

// datagramOffer returns what the engine makes of a bare port. Its sizes are upper
// bounds, until the interface is known.
func datagramOffer(protocol Protocol, more Caps) Info {
	info := engineOffer(MSG, protocol, 0, "")
	info.Caps = CapMsg | messageModifiers | CapSource | CapSourceErr | CapTrigger | CapLocalComm | CapRemoteComm | more
	info.Tx.OpFlags, info.Rx.OpFlags = info.Tx.OpFlags&^(DeliveryComplete|MatchComplete), Report
	info.Tx.MsgOrder, info.Rx.MsgOrder = 0, 0
	info.Tx.InjectSize, info.Tx.RMAIOVLimit = wire.MaxPacket, 0
	info.Endpoint = EndpointAttr{
		Type: DGRAM, Protocol: protocol, ProtocolVersion: 1,
		MaxMsgSize: wire.MaxPacket, MsgPrefixSize: prefixSize, TxContexts: 1, RxContexts: 1,
	}
	info.Domain.CQDataSize = 0
	return info
}

// xdpDatagrams has a prefix with room for the headers of Ethernet, a VLAN, IPv6 and UDP.
func xdpDatagrams() Info {
	info := datagramOffer(ProtoUDP, CapMulticast)
	info.Endpoint.MsgPrefixSize = 72
	return info
}

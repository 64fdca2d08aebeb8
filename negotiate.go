package weft

import (
	"math"
	"runtime"
	"slices"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/provider"
)

// negotiate returns what p grants of the hints for each endpoint type that can
// honor them, or else the refusals of the type that came closest. It does not
// look at the host.
func negotiate(p *provider.Provider, hints Info) (grants []Info, why []fabric.Mismatch) {
	n := fabric.Negotiation{Provider: p.Name}
	if _, err := p.Opener(hints.Fabric); err != nil {
		n.Refuse("provider", p.Name+" on this "+runtime.GOOS+" host", errno.Detail(err))
		return nil, n.Refusals
	}
	var types []EndpointType
	for _, offer := range offers[p.Name] {
		types = append(types, offer.Endpoint.Type)
	}
	fabric.GrantOneOf(&n, "endpoint.type", hints.Endpoint.Type, 0, types...)
	p.CheckAddress(&n, "src", hints.Src.inFabric())
	p.CheckAddress(&n, "dest", hints.Dest.inFabric())
	format := fabric.GrantOneOf(&n, "addr_format", hints.AddrFormat, formatFor(p, hints), formatsOf(p)...)
	if n.Refusals != nil {
		return nil, n.Refusals
	}

	for _, offer := range offers[p.Name] {
		if t := hints.Endpoint.Type; t != 0 && t != offer.Endpoint.Type {
			continue
		}
		n.Refusals = nil
		info := grantInfo(&n, hints, offer)
		info.AddrFormat = format
		if n.Refusals == nil {
			grants = append(grants, info)
		} else if why == nil || len(n.Refusals) < len(why) {
			why = n.Refusals
		}
	}
	return grants, why
}

// formatFor returns the format of info's addresses if p has it, or else p's
// default.
func formatFor(p *provider.Provider, info Info) AddrFormat {
	for _, a := range []Address{info.Src, info.Dest} {
		if f := a.Format(); slices.Contains(formatsOf(p), f) {
			return f
		}
	}
	return formatsOf(p)[0]
}

func grantInfo(n *fabric.Negotiation, hints, offer Info) Info {
	caps := grantCaps(n, hints, offer.Caps)
	if offer.Endpoint.MsgPrefixSize > 0 && hints.Mode&ModeMsgPrefix != 0 {
		offer.Mode |= ModeMsgPrefix
	} else {
		offer.Endpoint.MsgPrefixSize = 0
	}
	return Info{
		Provider: n.Provider,
		Fabric:   n.Name("fabric", hints.Fabric, offer.Fabric),
		Caps:     caps,
		Mode:     fabric.RequireModes(n, "mode", hints.Mode, offer.Mode),
		Src:      hints.Src,
		Dest:     hints.Dest,
		Tx:       grantTx(n, hints.Tx, offer.Tx, caps),
		Rx:       grantRx(n, hints.Rx, offer.Rx, caps),
		Endpoint: grantEndpoint(n, hints.Endpoint, offer.Endpoint, offer.Domain),
		Domain:   grantDomain(n, hints.Domain, offer.Domain, caps),
	}
}

func grantTx(n *fabric.Negotiation, hints, offer TxAttr, caps Caps) TxAttr {
	return TxAttr{
		Caps:        grantPartCaps(n, "tx.caps", hints.Caps, caps, txSideCaps),
		OpFlags:     hints.OpFlags & fabric.GrantSet(n, "tx.op_flags", hints.OpFlags, offer.OpFlags),
		MsgOrder:    grantOrder(n, "tx.msg_order", hints.MsgOrder, offer.MsgOrder),
		CompOrder:   fabric.GrantSet(n, "tx.comp_order", hints.CompOrder, offer.CompOrder),
		InjectSize:  n.Limit("tx.inject_size", hints.InjectSize, offer.InjectSize),
		Size:        n.Size("tx.size", hints.Size, offer.Size, maxQueueSize),
		IOVLimit:    n.Size("tx.iov_limit", hints.IOVLimit, offer.IOVLimit, offer.IOVLimit),
		RMAIOVLimit: n.Limit("tx.rma_iov_limit", hints.RMAIOVLimit, offer.RMAIOVLimit),
	}
}

func grantRx(n *fabric.Negotiation, hints, offer RxAttr, caps Caps) RxAttr {
	budget := n.Size("rx.total_buffered_recv", hints.TotalBufferedRecv, offer.TotalBufferedRecv, math.MaxInt)
	return RxAttr{
		Caps:              grantPartCaps(n, "rx.caps", hints.Caps, caps, rxSideCaps),
		OpFlags:           hints.OpFlags & fabric.GrantSet(n, "rx.op_flags", hints.OpFlags, offer.OpFlags),
		MsgOrder:          grantOrder(n, "rx.msg_order", hints.MsgOrder, offer.MsgOrder),
		CompOrder:         fabric.GrantSet(n, "rx.comp_order", hints.CompOrder, offer.CompOrder),
		Size:              n.Size("rx.size", hints.Size, offer.Size, maxQueueSize),
		IOVLimit:          n.Size("rx.iov_limit", hints.IOVLimit, offer.IOVLimit, offer.IOVLimit),
		TotalBufferedRecv: max(budget, minBufferedRecv),
	}
}

func grantEndpoint(n *fabric.Negotiation, hints, offer EndpointAttr, domain DomainAttr) EndpointAttr {
	return EndpointAttr{
		Type:            offer.Type,
		Protocol:        fabric.GrantOneOf(n, "endpoint.protocol", hints.Protocol, offer.Protocol, offer.Protocol),
		ProtocolVersion: n.Limit("endpoint.protocol_version", hints.ProtocolVersion, offer.ProtocolVersion),
		MaxMsgSize:      n.Limit("endpoint.max_msg_size", hints.MaxMsgSize, offer.MaxMsgSize),
		MsgPrefixSize:   n.Limit("endpoint.msg_prefix_size", hints.MsgPrefixSize, offer.MsgPrefixSize),
		MaxOrderRAWSize: n.Limit("endpoint.max_order_raw_size", hints.MaxOrderRAWSize, offer.MaxOrderRAWSize),
		MaxOrderWARSize: n.Limit("endpoint.max_order_war_size", hints.MaxOrderWARSize, offer.MaxOrderWARSize),
		MaxOrderWAWSize: n.Limit("endpoint.max_order_waw_size", hints.MaxOrderWAWSize, offer.MaxOrderWAWSize),
		TagBits:         n.Limit("endpoint.tag_bits", hints.TagBits, offer.TagBits),
		TxContexts:      n.Size("endpoint.tx_contexts", hints.TxContexts, offer.TxContexts, domain.MaxEndpointTx),
		RxContexts:      n.Size("endpoint.rx_contexts", hints.RxContexts, offer.RxContexts, domain.MaxEndpointRx),
	}
}

// grantDomain grants any model that exists, since the engine keeps the strongest
// of each kind and the others only ask less of it.
func grantDomain(n *fabric.Negotiation, hints, offer DomainAttr, caps Caps) DomainAttr {
	threading := []Threading{ThreadSafe, ThreadFID, ThreadDomain, ThreadCompletion, ThreadEndpoint}
	progress := []Progress{ProgressAuto, ProgressManual, ProgressControlUnified}
	return DomainAttr{
		Name:             n.Name("domain.name", hints.Name, offer.Name),
		Caps:             grantPartCaps(n, "domain.caps", hints.Caps, caps, domainWideCaps),
		Threading:        fabric.GrantOneOf(n, "domain.threading", hints.Threading, offer.Threading, threading...),
		ControlProgress:  fabric.GrantOneOf(n, "domain.control_progress", hints.ControlProgress, offer.ControlProgress, progress...),
		DataProgress:     fabric.GrantOneOf(n, "domain.data_progress", hints.DataProgress, offer.DataProgress, progress...),
		ResourceMgmt:     fabric.GrantOneOf(n, "domain.resource_mgmt", hints.ResourceMgmt, offer.ResourceMgmt, RMEnabled, RMDisabled),
		AVType:           fabric.GrantOneOf(n, "domain.av_type", hints.AVType, offer.AVType, AVTable, AVMap),
		MRMode:           fabric.RequireModes(n, "domain.mr_mode", hints.MRMode, offer.MRMode),
		MRKeySize:        n.Limit("domain.mr_key_size", hints.MRKeySize, offer.MRKeySize),
		MRIOVLimit:       n.Limit("domain.mr_iov_limit", hints.MRIOVLimit, offer.MRIOVLimit),
		CQDataSize:       n.Limit("domain.cq_data_size", hints.CQDataSize, offer.CQDataSize),
		Endpoints:        n.Limit("domain.endpoints", hints.Endpoints, offer.Endpoints),
		CompletionQueues: n.Limit("domain.completion_queues", hints.CompletionQueues, offer.CompletionQueues),
		Counters:         n.Limit("domain.counters", hints.Counters, offer.Counters),
		Regions:          n.Limit("domain.regions", hints.Regions, offer.Regions),
		TxContexts:       n.Limit("domain.tx_contexts", hints.TxContexts, offer.TxContexts),
		RxContexts:       n.Limit("domain.rx_contexts", hints.RxContexts, offer.RxContexts),
		MaxEndpointTx:    n.Limit("domain.max_endpoint_tx", hints.MaxEndpointTx, offer.MaxEndpointTx),
		MaxEndpointRx:    n.Limit("domain.max_endpoint_rx", hints.MaxEndpointRx, offer.MaxEndpointRx),
		MaxSharedTx:      n.Limit("domain.max_shared_tx", hints.MaxSharedTx, offer.MaxSharedTx),
		MaxSharedRx:      n.Limit("domain.max_shared_rx", hints.MaxSharedRx, offer.MaxSharedRx),
	}
}

// grantOrder grants the orders that are asked for, and those that cost nothing.
func grantOrder(n *fabric.Negotiation, field string, asked, offered Order) Order {
	return fabric.GrantSet(n, field, asked, offered) & (asked | freeOrder)
}

package weft

import (
	"cmp"
	"slices"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/provider"
)

// GetInfo returns the ways to communicate that satisfy the hints: by provider
// in the order of [Providers], then RDM, MSG and DGRAM, then the best interface
// first. Zero hints ask for everything, and any result is valid as hints.
//
// A hint is honored or refused, never ignored. If nothing matches, the error
// is a [*NoMatchError] that says why, and matches [ErrNoData].
//
// hints.Src and hints.Dest stand for libfabric's node and service with and
// without FI_SOURCE, and confine the search to their provider. A wildcard Src
// yields every usable interface address, each with the port asked for. A Dest
// yields the local address that routes to it; a wildcard Dest is this host.
// GetInfo blocks while it resolves host names, but sends nothing to a peer.
//
// FI_PROVIDER and FI_TCP_IFACE are read on each call, and apply where the
// hints name no provider or interface. A name of libfabric's in FI_PROVIDER stands for the provider
// that does its work: tcp for "tcp;ofi_rxm", and auto and ofi for "efa".
//
// For ofi, hints.Fabric names the provider of libfabric's to use. Where ofi is not among
// [Providers], that takes asking for it by name.
func GetInfo(hints Info) ([]Info, error) {
	env, err := fabric.ReadEnv()
	if err != nil {
		return nil, opError("get info", Address{}, err)
	}
	var infos []Info
	candidates, refusals := provider.Select(hints.where())
	for _, p := range candidates {
		found, why, err := discover(p, hints, env)
		if err != nil {
			return nil, opError("get info", Address{}, err)
		}
		infos, refusals = append(infos, found...), append(refusals, why...)
	}
	if len(infos) == 0 {
		return nil, noMatch(refusals)
	}
	return infos, nil
}

// discover returns p's matches for the hints, or why it has none.
func discover(p *provider.Provider, hints Info, env fabric.Env) ([]Info, []fabric.Mismatch, error) {
	hints.Rx.TotalBufferedRecv = cmp.Or(hints.Rx.TotalBufferedRecv, env.Budget)
	grants, why := negotiate(p, hints)
	if len(grants) == 0 {
		return nil, why, nil
	}
	n := fabric.Negotiation{Provider: p.Name}
	places, err := p.Locate(&n, hints.where(), env)
	if len(places) == 0 {
		return nil, n.Refusals, err
	}
	var infos []Info
	for _, info := range grants {
		for _, at := range places {
			info.Fabric, info.Domain.Name, info.Src, info.Dest = at.Fabric, at.Domain, addressOf(at.Src), addressOf(at.Dest)
			info.AddrFormat = cmp.Or(hints.AddrFormat, formatFor(p, info))
			if info.Endpoint.Type == DGRAM {
				size, ok := at.GrantDatagrams(&n, hints.datagramSizes(), env.MTU)
				if !ok {
					continue
				}
				info.Endpoint.MaxMsgSize, info.Tx.InjectSize = size, size
			}
			infos = append(infos, info)
		}
	}
	if len(infos) == 0 {
		return nil, slices.Compact(n.Refusals), nil
	}
	return infos, nil, nil
}

// where returns the hints that choose a provider and its place on this host.
func (i Info) where() provider.Hints {
	h := provider.Hints{Provider: i.Provider, Fabric: i.Fabric, Domain: i.Domain.Name, Src: i.Src.inFabric(), Dest: i.Dest.inFabric()}
	switch i.AddrFormat {
	case FormatSockaddrIn:
		h.IPVersion = 4
	case FormatSockaddrIn6:
		h.IPVersion = 6
	}
	return h
}

func (i Info) datagramSizes() provider.DatagramSizes {
	return provider.DatagramSizes{Message: i.Endpoint.MaxMsgSize, Inject: i.Tx.InjectSize}
}

// complete checks an Info that is about to be opened against its provider's
// offer, and fills in what it leaves unset. Unlike GetInfo it looks at no
// interface and resolves no name, so Src and Dest stay as they are.
func (i Info) complete() (Info, error) {
	i.Endpoint.Type = cmp.Or(i.Endpoint.Type, RDM)
	env, _ := fabric.ReadEnv() // an endpoint reports a bad one as it opens
	i.Rx.TotalBufferedRecv = cmp.Or(i.Rx.TotalBufferedRecv, env.Budget)
	candidates, refusals := provider.Select(i.where())
	for _, p := range candidates {
		grants, why := negotiate(p, i)
		if len(grants) > 0 {
			if info := &grants[0]; info.Endpoint.Type == DGRAM { // its interface has the last word
				info.Endpoint.MaxMsgSize, info.Tx.InjectSize = i.Endpoint.MaxMsgSize, i.Tx.InjectSize
			}
			return grants[0], nil
		}
		refusals = append(refusals, why...)
	}
	return Info{}, errno.Invalid.With(fabric.Join(refusals, "; "))
}

package weft

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/transport/udp"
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
	candidates, refusals := selectProviders(hints)
	for _, p := range candidates {
		found, why, err := p.discover(hints, env)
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
func (p *provider) discover(hints Info, env fabric.Env) ([]Info, []fabric.Mismatch, error) {
	hints.Rx.TotalBufferedRecv = cmp.Or(hints.Rx.TotalBufferedRecv, env.Budget)
	grants, why := p.negotiate(hints)
	if len(grants) == 0 {
		return nil, why, nil
	}
	n := fabric.Negotiation{Provider: p.name}
	places, err := p.locate(&n, hints, env)
	if len(places) == 0 {
		return nil, n.Refusals, err
	}
	var infos []Info
	for _, info := range grants {
		for _, at := range places {
			info.Fabric, info.Domain.Name, info.Src, info.Dest = at.fabric, at.domain, at.src, at.dest
			info.AddrFormat = cmp.Or(hints.AddrFormat, p.formatFor(info))
			if info.Endpoint.Type != DGRAM || grantDatagrams(&n, &info, hints, at, env.MTU) {
				infos = append(infos, info)
			}
		}
	}
	if len(infos) == 0 {
		return nil, slices.Compact(n.Refusals), nil
	}
	return infos, nil, nil
}

// grantDatagrams gives info the sizes of a place, and reports whether they satisfy the hints.
func grantDatagrams(n *fabric.Negotiation, info *Info, hints Info, at placement, mtu int) bool {
	size, refused := at.datagram, len(n.Refusals)
	if size == 0 {
		n.Refuse("endpoint.type", DGRAM.String(), "no datagrams on "+at.domain+", which is iWARP")
		return false
	}
	if ap, _ := at.src.AddrPort(); mtu > 0 && info.Endpoint.Protocol == ProtoUDP {
		size = min(size, udp.Payload(mtu, ap.Addr()))
	}
	info.Endpoint.MaxMsgSize = n.Limit("endpoint.max_msg_size", hints.Endpoint.MaxMsgSize, size)
	info.Tx.InjectSize = n.Limit("tx.inject_size", hints.Tx.InjectSize, size)
	return len(n.Refusals) == refused
}

// sizeDatagrams gives a complete info the sizes of the interface that it will be on.
func (p *provider) sizeDatagrams(info *Info, mtu int, env fabric.Env) error {
	n, where := fabric.Negotiation{Provider: p.name}, *info
	where.Dest = Address{}
	places, err := p.locate(&n, where, env)
	if len(places) == 0 {
		return cmp.Or(err, errno.AddrNotAvail.With(fabric.Join(n.Refusals, "; ")))
	}
	if !grantDatagrams(&n, info, where, places[0], 0) {
		return errno.Invalid.With(fabric.Join(n.Refusals, "; "))
	}
	grantDatagrams(&n, info, Info{}, places[0], mtu)
	return nil
}

// complete checks an Info that is about to be opened against its provider's
// offer, and fills in what it leaves unset. Unlike GetInfo it looks at no
// interface and resolves no name, so Src and Dest stay as they are.
func (i Info) complete() (Info, error) {
	i.Endpoint.Type = cmp.Or(i.Endpoint.Type, RDM)
	env, _ := fabric.ReadEnv() // an endpoint reports a bad one as it opens
	i.Rx.TotalBufferedRecv = cmp.Or(i.Rx.TotalBufferedRecv, env.Budget)
	candidates, refusals := selectProviders(i)
	for _, p := range candidates {
		grants, why := p.negotiate(i)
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

// selectProviders returns the providers that the hints, or failing them the
// environment, ask for. The mismatches explain a choice that the caller may
// not expect.
func selectProviders(hints Info) (chosen []*provider, why []fabric.Mismatch) {
	field, list := "provider", cmp.Or(strings.TrimSpace(hints.Provider), hints.Src.provider, hints.Dest.provider)
	fromEnv := list == ""
	if fromEnv {
		field, list = fabric.EnvProvider.Name, fabric.EnvProvider.Value()
	}
	parsed := fabric.ParseList(list)
	var named []*provider
	for _, name := range parsed.Names {
		switch p := lookupProvider(name); {
		case p != nil:
			named = append(named, p)
		case !fromEnv:
			return nil, []fabric.Mismatch{{Field: field, Asked: name, Offered: knownProviders()}}
		case !parsed.Exclude:
			named = append(named, counterparts(name)...)
		}
	}
	for _, p := range providers {
		if slices.Contains(named, p) != parsed.Exclude {
			if p.onFabric != nil && !slices.Contains(parsed.Names, p.name) && p.absence() != nil {
				// It stays missing. Looking for a fabric that is meant for another would load libfabric.
				p = &provider{name: p.name, missing: p.missing}
			}
			chosen = append(chosen, p)
		} else if fromEnv {
			why = append(why, fabric.Mismatch{Provider: p.name, Field: field, Asked: list, Offered: p.name})
		}
	}
	if len(chosen) == 0 {
		return nil, []fabric.Mismatch{{Field: field, Asked: list, Offered: knownProviders()}}
	}
	return chosen, why
}

// counterparts returns the providers for a name that only libfabric has, with which FI_PROVIDER is shared.
func counterparts(name string) []*provider {
	switch own := fabric.Counterpart(name); {
	case name == "weft":
		return providers
	case own == ofiProvider.name:
		// Auto moves to that fabric where it can, and works also for a program or a peer without it.
		return []*provider{lookupProvider("auto"), ofiProvider}
	default:
		return []*provider{lookupProvider(own)}
	}
}

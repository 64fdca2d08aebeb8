package provider

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/netif"
	"github.com/weft-fabric/weft/internal/transport/inet"
)

// A Place is where on this host a provider can have an endpoint, with its route to a peer.
type Place struct {
	Fabric, Domain string
	Src, Dest      fabric.Address

	datagram func(mtu int) int // the longest that it can send, if the provider has DGRAM endpoints
}

// Locate returns the places that suit the hints, best first, or else records in n why there are none.
// It blocks while it resolves host names. The caller has found, by [Provider.Opener], that this system has p.
func (p *Provider) Locate(n *fabric.Negotiation, hints Hints, env fabric.Env) ([]Place, error) {
	return p.locate(n, hints, env)
}

// locateSHM returns the one place that shared memory has.
func locateSHM(_ *fabric.Negotiation, hints Hints, _ fabric.Env) ([]Place, error) {
	return []Place{{Fabric: "shm", Domain: "shm", Src: hints.Src, Dest: hints.Dest}}, nil
}

// locateIP returns a place for each interface address that suits the hints.
func locateIP(n *fabric.Negotiation, hints Hints, env fabric.Env) ([]Place, error) {
	locals, err := netif.List()
	if err != nil {
		return nil, err
	}
	return placeAmong(n, locals, hints, env, udpPayload), nil
}

// placeAmong returns a place for each of locals that suits the hints.
func placeAmong(n *fabric.Negotiation, locals []netif.Addr, hints Hints, env fabric.Env, datagram func(a netif.Addr, mtu int) int) []Place {
	srcIPs, srcPort := resolve(n, "src", hints.Src)
	destIPs, destPort := resolve(n, "dest", hints.Dest)
	if n.Refusals != nil {
		return nil
	}
	if locals = narrowInterfaces(n, locals, hints, srcIPs, env.Iface); locals == nil {
		return nil
	}

	place := func(local netif.Addr, dest fabric.Address) Place {
		src := fabric.IPAddress(n.Provider, local.IP, srcPort)
		return Place{subnetOf(local), local.Interface, src, dest, func(mtu int) int { return datagram(local, mtu) }}
	}
	var places []Place
	if hints.Dest == (fabric.Address{}) {
		for _, local := range locals {
			places = append(places, place(local, fabric.Address{}))
		}
		return places
	}
	for _, ip := range destIPs {
		if ip.IsUnspecified() {
			ip = inet.Loopback(ip)
		}
		if local, ok := netif.Route(locals, ip); ok {
			places = append(places, place(local, fabric.IPAddress(n.Provider, ip, destPort)))
		}
	}
	if places == nil {
		n.Refuse("dest", hints.Dest.String(), "no route to it from "+describeAddrs(locals, ipOf))
	}
	return places
}

// resolve returns the IP addresses that a stands for, IPv4 first. No host at
// all stands for the wildcards of both families.
func resolve(n *fabric.Negotiation, field string, a fabric.Address) ([]netip.Addr, uint16) {
	if ap, ok := a.AddrPort(); ok {
		return []netip.Addr{ap.Addr()}, ap.Port()
	}
	host, port, _ := fabric.ParseHostPort(a.Name) // parsed once already
	if host == "" {
		return []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}, port
	}
	ips, err := net.DefaultResolver.LookupNetIP(context.Background(), "ip", host)
	if err != nil {
		n.Refuse(field, a.String(), "names that resolve ("+err.Error()+")")
	}
	for i, ip := range ips {
		ips[i] = ip.Unmap()
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	return slices.Compact(ips), port
}

// narrowInterfaces applies the hints one after another, so that a refusal
// names the one that left nothing, and what there was until then.
func narrowInterfaces(n *fabric.Negotiation, locals []netif.Addr, hints Hints, srcIPs []netip.Addr, defaultIface string) []netif.Addr {
	if len(locals) == 0 {
		n.Refuse("domain.name", "an interface that is up and has an address", "none")
		return nil
	}
	narrow := func(field, asked string, describe func(netif.Addr) string, keep func(netif.Addr) bool) {
		kept := slices.DeleteFunc(slices.Clone(locals), func(a netif.Addr) bool { return !keep(a) })
		if len(kept) == 0 && len(locals) > 0 {
			n.Refuse(field, asked, describeAddrs(locals, describe))
		}
		locals = kept
	}
	byName := func(field, asked string, nameOf func(netif.Addr) string) {
		narrow(field, asked, nameOf, func(a netif.Addr) bool { return fabric.NameMatches(asked, nameOf(a)) })
	}

	wildcard := slices.ContainsFunc(srcIPs, netip.Addr.IsUnspecified)
	if wildcard && strings.TrimSpace(hints.Domain+hints.Fabric) == "" {
		byName(fabric.EnvIface.Name, defaultIface, interfaceOf)
	}
	byName("domain.name", hints.Domain, interfaceOf)
	byName("fabric", hints.Fabric, subnetOf)
	byName("addr_format", addrFormats[hints.IPVersion], addrFormatOf)
	bound := netif.Select(locals, srcIPs)
	if len(bound) == 0 && len(locals) > 0 {
		n.Refuse("src", hints.Src.String(), describeAddrs(locals, ipOf))
	}
	return bound
}

// describeAddrs lists the distinct descriptions of addrs for a message.
func describeAddrs(addrs []netif.Addr, describe func(netif.Addr) string) string {
	var texts []string
	for _, a := range addrs {
		if s := describe(a); !slices.Contains(texts, s) {
			texts = append(texts, s)
		}
	}
	return strings.Join(texts, " or ")
}

func interfaceOf(a netif.Addr) string { return a.Interface }
func subnetOf(a netif.Addr) string    { return a.Subnet.String() }
func ipOf(a netif.Addr) string        { return a.IP.String() }

// addrFormats has libfabric's name for the address format of each IP version.
var addrFormats = map[int]string{4: "FI_SOCKADDR_IN", 6: "FI_SOCKADDR_IN6"}

func addrFormatOf(a netif.Addr) string {
	if a.IP.Unmap().Is4() {
		return addrFormats[4]
	}
	return addrFormats[6]
}

// Package inet handles the "host:port" names of the transports that run over IP.
package inet

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/netif"
	"github.com/weft-fabric/weft/internal/transport"
)

// Parse reads a name that needs no resolving. A name without a host yields
// the zero Addr, which stands for every interface of either family.
func Parse(name string) (netip.AddrPort, bool) {
	if name == "" {
		return netip.AddrPort{}, true
	}
	if name[0] == ':' {
		port, err := strconv.ParseUint(name[1:], 10, 16)
		return netip.AddrPortFrom(netip.Addr{}, uint16(port)), err == nil
	}
	addr, err := netip.ParseAddrPort(name)
	return addr, err == nil
}

// Resolve returns the addresses of a name, of which there is at least one.
// It blocks.
func Resolve(ctx context.Context, name string) ([]netip.AddrPort, error) {
	if addr, ok := Parse(name); ok {
		return []netip.AddrPort{addr}, nil
	}
	host, service, err := net.SplitHostPort(name)
	if err != nil {
		return nil, errno.Invalid.Wrap(err)
	}
	port, err := strconv.ParseUint(service, 10, 16)
	if err != nil {
		return nil, errno.Invalid.Wrap(err)
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, errno.Unreachable.Wrap(err)
	}
	addrs := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		addrs[i] = netip.AddrPortFrom(ip.Unmap(), uint16(port))
	}
	return addrs, nil
}

// ResolveOn is Resolve in the background. It calls done from l, also if it is canceled.
func ResolveOn(l *loop.Loop, name string, done func([]netip.AddrPort, error)) context.CancelFunc {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		addrs, err := Resolve(ctx, name)
		l.Post(func() { done(addrs, err) })
	}()
	return cancel
}

// Loopback returns that address of the family of ip.
func Loopback(ip netip.Addr) netip.Addr {
	if ip.Is4() {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.IPv6Loopback()
}

// Unspecified returns that address of the family of ip.
func Unspecified(ip netip.Addr) netip.Addr {
	if ip.Is4() {
		return netip.IPv4Unspecified()
	}
	return netip.IPv6Unspecified()
}

// Canonical returns addr as the system reports it: with a zone only where that
// means something, and by its interface's name.
func Canonical(addr netip.AddrPort) netip.AddrPort {
	ip := addr.Addr().Unmap()
	if id, err := netif.ScopeID(ip.Zone()); !ip.IsLinkLocalUnicast() && !ip.IsMulticast() {
		ip = ip.WithZone("")
	} else if err == nil {
		ip = ip.WithZone(netif.Zone(id))
	}
	return netip.AddrPortFrom(ip, addr.Port())
}

// ParseLocal reads a name to bind to.
func ParseLocal(name string) (netip.AddrPort, error) {
	addr, ok := Parse(name)
	if !ok {
		return addr, errno.Invalid.With(strconv.Quote(name) + " is not a numeric address")
	}
	return addr, nil
}

// Wildcard reports whether ip stands for every interface.
func Wildcard(ip netip.Addr) bool { return !ip.IsValid() || ip.IsUnspecified() }

// Target gives a destination without a host the meaning that package net does.
func Target(to netip.AddrPort) netip.AddrPort {
	if !to.Addr().IsValid() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), to.Port())
	}
	return to
}

// Source returns what a dial to the address to should bind to, if anything.
// A port is always kept; a bare host only if it can reach the destination.
func Source(from netip.AddrPort, to netip.Addr) (netip.AddrPort, bool) {
	ip := from.Addr()
	switch {
	case from.Port() != 0 && Wildcard(ip):
		return netip.AddrPortFrom(Unspecified(to), from.Port()), true
	case from.Port() != 0:
		return from, true
	}
	return from, !Wildcard(ip) && ip.Is4() == to.Is4() && (!ip.IsLoopback() || to.IsLoopback())
}

// BindPort calls bind with addr or, if that leaves the port open and a range is
// set, with the ports of the range from a random one on until one is free.
func BindPort(addr netip.AddrPort, cfg *transport.Config, bind func(netip.AddrPort) error) error {
	if addr.Port() != 0 || cfg.PortHigh == 0 {
		return bind(addr)
	}
	low := max(int(cfg.PortLow), 1)
	count := int(cfg.PortHigh) - low + 1
	start := rand.IntN(count)
	for i := range count {
		err := bind(netip.AddrPortFrom(addr.Addr(), uint16(low+(start+i)%count)))
		if err == nil || errno.Of(err) != errno.AddrInUse {
			return err
		}
	}
	return errno.AddrNotAvail.With(fmt.Sprintf("every port from %d to %d is in use", low, cfg.PortHigh))
}

// A Binding holds the names of a listener.
type Binding struct{ name, origin string }

// Name implements [transport.Listener].
func (b *Binding) Name() string { return b.name }

// Origin implements [transport.Listener].
func (b *Binding) Origin() string { return b.origin }

// NewBinding names a listener that asked for ip and was given port.
func NewBinding(ip netip.Addr, port uint16, cfg *transport.Config) (Binding, error) {
	if !Wildcard(ip) {
		// C libfabric knows a peer by the source address of its connection.
		return Binding{netip.AddrPortFrom(ip, port).String(), netip.AddrPortFrom(ip, 0).String()}, nil
	}
	ip, err := netif.Preferred(cfg.Interface, !ip.Is6(), !ip.Is4())
	return Binding{name: netip.AddrPortFrom(ip, port).String()}, err
}

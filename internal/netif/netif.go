// Package netif lists the addresses of this host's network interfaces and
// chooses among them.
package netif

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
)

// A kind is a class of interface. A lower one is likelier to reach a peer.
type kind int

const (
	physical kind = iota
	virtual
	bridge
	loopback
)

// An Addr is one usable address of an interface.
type Addr struct {
	Interface string
	IP        netip.Addr // with the interface as its zone if IPv6 link-local
	Subnet    netip.Prefix
	MTU       int

	index        int
	kind         kind
	defaultRoute bool // the interface has it
}

// on returns a with the given address and subnet.
func (a Addr) on(ip netip.Addr, bits int) Addr {
	a.IP, a.Subnet = ip, netip.PrefixFrom(ip, bits).Masked()
	if ip.IsLinkLocalUnicast() {
		a.IP = ip.WithZone(a.Interface)
	}
	return a
}

// List returns the addresses of the interfaces that are up and have a carrier:
// those of physical interfaces, then of virtual ones, bridges and loopback.
// Within each kind link-local addresses come last, and the default route's
// interface and IPv4 first.
func List() ([]Addr, error) {
	addrs, err := systemAddrs()
	if err != nil {
		return nil, fmt.Errorf("list network interfaces: %w", err)
	}
	rank(addrs)
	return addrs, nil
}

func rank(addrs []Addr) {
	slices.SortStableFunc(addrs, func(a, b Addr) int {
		return cmp.Or(
			cmp.Compare(a.kind, b.kind),
			falseFirst(a.IP.IsLinkLocalUnicast(), b.IP.IsLinkLocalUnicast()),
			falseFirst(!a.defaultRoute, !b.defaultRoute),
			falseFirst(a.IP.Is6(), b.IP.Is6()),
			cmp.Compare(a.index, b.index),
		)
	})
}

// Preferred returns the address that a wildcard listener should tell its
// peers: one of the named interface, or of any if iface is empty, and of a
// family that is allowed. If there is none the error is errno.AddrNotAvail.
func Preferred(iface string, v4, v6 bool) (netip.Addr, error) {
	addrs, err := List()
	if err != nil {
		return netip.Addr{}, err
	}
	return preferred(addrs, iface, v4, v6)
}

func preferred(addrs []Addr, iface string, v4, v6 bool) (netip.Addr, error) {
	addrs = slices.DeleteFunc(slices.Clone(addrs), func(a Addr) bool {
		return iface != "" && !strings.EqualFold(a.Interface, iface) || a.IP.Is4() && !v4 || a.IP.Is6() && !v6
	})
	if len(addrs) == 0 {
		which := "no interface"
		if iface != "" {
			which = fmt.Sprintf("no interface named %q", iface)
		}
		return netip.Addr{}, errno.AddrNotAvail.With(which + " is up and has an address of the IP version needed")
	}
	// Unlike in List, reach counts for more than kind: a bridge may hold the
	// only address that other hosts can dial.
	return slices.MinFunc(addrs, func(a, b Addr) int {
		return cmp.Or(
			falseFirst(a.IP.IsLoopback(), b.IP.IsLoopback()),
			falseFirst(a.IP.IsLinkLocalUnicast(), b.IP.IsLinkLocalUnicast()),
			falseFirst(!a.defaultRoute, !b.defaultRoute),
			falseFirst(a.kind >= bridge, b.kind >= bridge),
			falseFirst(a.IP.Is6(), b.IP.Is6()),
		)
	}).IP, nil
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

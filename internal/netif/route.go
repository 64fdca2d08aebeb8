package netif

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
)

// Select returns those of addrs that a socket bound to one of ips would use.
// A wildcard selects its whole family.
func Select(addrs []Addr, ips []netip.Addr) []Addr {
	var selected []Addr
	for _, a := range addrs {
		for _, ip := range ips {
			if bound, ok := a.bind(ip); ok && !slices.Contains(selected, bound) {
				selected = append(selected, bound)
			}
		}
	}
	return selected
}

func (a Addr) bind(ip netip.Addr) (Addr, bool) {
	switch {
	case ip.IsUnspecified():
		return a, ip.Is4() == a.IP.Is4()
	case ip.IsLoopback() && a.Subnet.Contains(ip):
		a.IP = ip // all of 127.0.0.0/8 is local, though one address is listed
		return a, true
	}
	zone := ip.Zone()
	inZone := zone == "" || zone == a.Interface || zone == strconv.Itoa(a.index)
	return a, inZone && ip.WithZone("") == a.IP.WithZone("")
}

// Route returns the one of addrs from which to reach dest: the kernel's choice
// if that is among them, or else the first that the kernel accepts. It sends
// no packet.
func Route(addrs []Addr, dest netip.Addr) (Addr, bool) {
	if src, ok := source(netip.Addr{}, dest); ok {
		if chosen := Select(addrs, []netip.Addr{src}); len(chosen) > 0 && slices.Contains(addrs, chosen[0]) {
			return chosen[0], true
		}
	}
	for _, a := range addrs {
		// The kernel accepts some sources that no reply could reach.
		if a.IP.Is4() != dest.Is4() || a.IP.IsLoopback() && !dest.IsLoopback() || a.IP.Zone() != "" && dest.Zone() == "" {
			continue
		}
		if _, ok := source(a.IP, dest); ok {
			return a, true
		}
	}
	return Addr{}, false
}

// source returns the local address of a UDP socket that is bound to from, if
// that is valid, and connected to dest. Connecting only looks up the route.
func source(from, dest netip.Addr) (netip.Addr, bool) {
	const anyPort = 9 // some systems refuse to connect to port 0
	var local *net.UDPAddr
	if from.IsValid() {
		local = net.UDPAddrFromAddrPort(netip.AddrPortFrom(from, 0))
	}
	conn, err := net.DialUDP("udp", local, net.UDPAddrFromAddrPort(netip.AddrPortFrom(dest, anyPort)))
	if err != nil {
		return netip.Addr{}, false
	}
	local, ok := conn.LocalAddr().(*net.UDPAddr)
	_ = conn.Close() // nothing was written
	return local.AddrPort().Addr().Unmap(), ok
}

package fabric

import "net/netip"

// An Address is a provider's name and an endpoint's name in that provider's canonical form.
// The zero value is no address.
type Address struct{ Provider, Name string }

// IPAddress returns the provider's address for an IP address and port.
func IPAddress(provider string, ip netip.Addr, port uint16) Address {
	return Address{provider, netip.AddrPortFrom(ip.Unmap(), port).String()}
}

// String returns a in the form "tcp://192.0.2.1:7000", or "" if a is zero.
func (a Address) String() string {
	if a == (Address{}) {
		return ""
	}
	return a.Provider + "://" + a.Name
}

// AddrPort returns a's IP address and port, and reports whether it holds an IP address.
func (a Address) AddrPort() (netip.AddrPort, bool) {
	ap, err := netip.ParseAddrPort(a.Name)
	return ap, err == nil
}

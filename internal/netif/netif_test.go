package netif

import (
	"errors"
	"net/netip"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
)

func fake(name string, k kind, ip string) Addr {
	return Addr{Interface: name, kind: k, defaultRoute: name == "uplink"}.on(netip.MustParseAddr(ip), 24)
}

var (
	ethV4     = fake("eth0", physical, "192.0.2.1")
	ethV6     = fake("eth0", physical, "2001:db8::1")
	ethLink   = fake("eth0", physical, "fe80::1")
	tunnel    = fake("tun0", virtual, "10.0.0.1")
	uplink    = fake("uplink", bridge, "10.0.1.1")
	container = fake("docker0", bridge, "10.0.2.1")
	local     = fake("lo", loopback, "127.0.0.1")
)

func TestPhysicalInterfacesRankFirstAndLoopbackLast(t *testing.T) {
	want := []Addr{ethV4, ethV6, ethLink, tunnel, uplink, container, local}
	got := slices.Clone(want)
	slices.Reverse(got)
	if rank(got); !slices.Equal(got, want) {
		t.Errorf("ranked %v, want %v", got, want)
	}
}

func TestPreferredAddressIsTheLikeliestToBeDialable(t *testing.T) {
	for _, c := range []struct {
		addrs  []Addr
		iface  string
		v4, v6 bool
		want   Addr
	}{
		{[]Addr{ethV4, uplink, local}, "", true, true, uplink},
		{[]Addr{ethV6, tunnel}, "", true, true, tunnel},
		{[]Addr{ethV6, container}, "", true, true, ethV6},
		{[]Addr{ethLink, container, local}, "", true, true, container},
		{[]Addr{ethLink, local}, "", true, true, ethLink},
		{[]Addr{ethLink, local}, "", true, false, local},
		{[]Addr{ethV4, ethV6, uplink}, "", false, true, ethV6},
		{[]Addr{ethV4, uplink, local}, "lo", true, true, local},
	} {
		if got, err := preferred(c.addrs, c.iface, c.v4, c.v6); err != nil || got != c.want.IP {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
	if got, err := preferred([]Addr{ethV4, local}, "eth0", false, true); !errors.Is(err, errno.AddrNotAvail) {
		t.Errorf("IPv6 on an interface without it: got %v, %v", got, err)
	}
}

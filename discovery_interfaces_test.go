package weft_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// onManyInterfaces is testenv.InNetNS with a bridge, two veths that work, and
// interfaces that are down or lack a carrier.
func onManyInterfaces(t *testing.T) bool {
	t.Helper()
	testenv.ClearEnv(t)
	if !testenv.InNetNS(t) {
		return false
	}
	testenv.IP(t,
		"link add br0 type bridge", // first, so that its index does not put it last
		"link add port0 type veth peer name port1",
		"link add near type veth peer name far",
		"link add off0 type veth peer name unplugged",
		"link set port0 master br0",
	)
	for _, name := range []string{"br0", "port0", "port1", "near", "far", "unplugged"} {
		testenv.IP(t, "link set "+name+" addrgenmode none", "link set "+name+" up")
	}
	testenv.IP(t,
		"addr add 10.0.0.1/24 dev br0",
		"addr add fe80::1/64 dev near nodad",
		"addr add fd00::1/64 dev near nodad",
		"addr add 10.0.1.1/24 dev near",
		"addr add 10.0.2.1/24 dev far",
		"addr add 10.0.3.1/24 dev off0",
		"addr add 10.0.4.1/24 dev unplugged",
		"route add default via 10.0.1.254",
	)
	testenv.AwaitCarrier(t, "br0")
	return true
}

// placements returns the interface, subnet and addresses of each RDM result.
func placements(t *testing.T, hints weft.Info) []string {
	t.Helper()
	hints.Endpoint.Type = weft.RDM
	var list []string
	for _, info := range discovered(t, hints) {
		s := strings.Join([]string{info.Domain.Name, info.Fabric, info.Src.String(), info.Dest.String()}, " ")
		list = append(list, strings.TrimSpace(strings.ReplaceAll(s, info.Provider+"://", "")))
	}
	return list
}

func TestWildcardYieldsEveryUsableInterfaceBestFirst(t *testing.T) {
	if !onManyInterfaces(t) {
		return
	}
	all := []string{
		"near 10.0.1.0/24 10.0.1.1:7000",
		"near fd00::/64 [fd00::1]:7000",
		"far 10.0.2.0/24 10.0.2.1:7000",
		"near fe80::/64 [fe80::1%near]:7000",
		"br0 10.0.0.0/24 10.0.0.1:7000",
		"lo 127.0.0.0/8 127.0.0.1:7000",
		"lo ::1/128 [::1]:7000",
	}
	v4, v6 := []string{all[0], all[2], all[4], all[5]}, []string{all[1], all[3], all[6]}
	for _, c := range []struct {
		src    string
		format weft.AddrFormat
		want   []string
	}{
		{":7000", 0, all},
		{"tcp://:7000", 0, all},
		{"tcp://:7000", weft.FormatSockaddrIP, all},
		{"0.0.0.0:7000", 0, v4},
		{"tcp://:7000", weft.FormatSockaddrIn, v4},
		{"[::]:7000", 0, v6},
		{"tcp://:7000", weft.FormatSockaddrIn6, v6},
	} {
		if got := placements(t, weft.Info{Src: parsedAddress(t, c.src), AddrFormat: c.format}); !slices.Equal(got, c.want) {
			t.Errorf("%s as %v:\ngot  %q\nwant %q", c.src, c.format, got, c.want)
		}
	}
	checkResultsMatchAsHints(t)
}

func TestAddressesPickTheirInterface(t *testing.T) {
	if !onManyInterfaces(t) {
		return
	}
	addr := func(text string) weft.Address { return parsedAddress(t, "tcp://"+text) }
	for _, c := range []struct {
		iface string // FI_TCP_IFACE
		hints weft.Info
		want  string
	}{
		{"", weft.Info{Src: addr("10.0.2.1:1")}, "far 10.0.2.0/24 10.0.2.1:1"},
		{"", weft.Info{Src: addr("127.0.0.2:1")}, "lo 127.0.0.0/8 127.0.0.2:1"},
		{"", weft.Info{Src: addr("fe80::1")}, "near fe80::/64 [fe80::1%near]:0"},
		{"", weft.Info{Dest: addr("10.0.2.9:1")}, "far 10.0.2.0/24 10.0.2.1:0 10.0.2.9:1"},
		{"", weft.Info{Dest: addr("192.0.2.9:1"), Src: addr(":2")}, "near 10.0.1.0/24 10.0.1.1:2 192.0.2.9:1"},
		{"", weft.Info{Dest: addr("[fe80::9%near]:1")}, "near fe80::/64 [fe80::1%near]:0 [fe80::9%near]:1"},
		{"", weft.Info{Dest: addr("localhost:1"), AddrFormat: weft.FormatSockaddrIn}, "lo 127.0.0.0/8 127.0.0.1:0 127.0.0.1:1"},
		{"", weft.Info{Dest: addr(":1"), AddrFormat: weft.FormatSockaddrIn6}, "lo ::1/128 [::1]:0 [::1]:1"},
		{"far", weft.Info{}, "far 10.0.2.0/24 10.0.2.1:0"},
		{"far", weft.Info{Dest: addr("192.0.2.9:1")}, "far 10.0.2.0/24 10.0.2.1:0 192.0.2.9:1"},
		{"far", weft.Info{Src: addr("10.0.0.1")}, "br0 10.0.0.0/24 10.0.0.1:0"},
		{"far", weft.Info{Domain: weft.DomainAttr{Name: "br0"}}, "br0 10.0.0.0/24 10.0.0.1:0"},
		{"far", weft.Info{Fabric: "fd00::/64"}, "near fd00::/64 [fd00::1]:0"},
	} {
		t.Setenv("FI_TCP_IFACE", c.iface)
		for _, provider := range []string{"tcp", "auto"} {
			c.hints.Provider = provider
			if got := placements(t, c.hints); !slices.Equal(got, []string{c.want}) {
				t.Errorf("%s: got %q, want %q", provider, got, c.want)
			}
		}
	}

	for _, c := range []struct {
		iface string
		hints weft.Info
		want  string
	}{
		{"off0", weft.Info{}, "FI_TCP_IFACE: asked for off0, on offer: near or far or br0 or lo"},
		{"", weft.Info{Domain: weft.DomainAttr{Name: "unplugged"}}, "domain.name: asked for unplugged"},
		{"far", weft.Info{AddrFormat: weft.FormatSockaddrIn6}, "addr_format: asked for FI_SOCKADDR_IN6, on offer: FI_SOCKADDR_IN"},
		{"", weft.Info{Src: addr("10.0.3.1")}, "src: asked for tcp://10.0.3.1:0, on offer: 10.0.1.1 or"},
		{"", weft.Info{Src: addr("fe80::1%far")}, "src: asked for"},
		{"", weft.Info{Dest: addr("[2001:db8::1]:1")}, "dest: asked for tcp://[2001:db8::1]:1, on offer: no route"},
		{"", weft.Info{Dest: addr("10.0.1.9:1"), Src: addr("::1")}, "no route to it from ::1"},
		{"lo", weft.Info{Dest: addr("10.0.1.9:1")}, "no route to it from 127.0.0.1"},
	} {
		t.Setenv("FI_TCP_IFACE", c.iface)
		c.hints.Provider = "tcp"
		if got := refusalsOf(t, c.hints); len(got) != 1 || !strings.Contains(got[0].String(), c.want) {
			t.Errorf("refused with %v, want %q", got, c.want)
		}
	}
}

func TestNoInterfaceIsGivenAsTheReason(t *testing.T) {
	testenv.ClearEnv(t)
	if !testenv.InNetNS(t) {
		return
	}
	testenv.IP(t, "link set lo down")
	if got := refusalsOf(t, weft.Info{Provider: "tcp"}); !strings.Contains(got[0].Asked, "interface that is up") {
		t.Errorf("refused with %v", got)
	}
}

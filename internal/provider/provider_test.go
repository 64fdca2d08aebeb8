package provider

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/netif"
	"github.com/weft-fabric/weft/internal/testenv"
)

func TestSelectPrefersHintsToTheEnvironment(t *testing.T) {
	testenv.ClearEnv(t)
	for _, c := range []struct {
		env   string
		hints Hints
		want  string
	}{
		{"", Hints{}, "auto tcp shm udp verbs ofi xdp"},
		{"tcp;ofi_rxm", Hints{}, "tcp"},
		{"efa", Hints{}, "auto ofi"},
		{"^shm,efa", Hints{}, "auto tcp udp verbs ofi xdp"},
		{"shm", Hints{Provider: "UDP, tcp"}, "tcp udp"},
		{"shm", Hints{Dest: fabric.Address{Provider: "udp", Name: ":1"}}, "udp"},
		{"", Hints{Provider: "efa"}, ""},
	} {
		t.Setenv(fabric.EnvProvider.Name, c.env)
		chosen, why := Select(c.hints)
		var names []string
		for _, p := range chosen {
			names = append(names, p.Name)
		}
		if got := strings.Join(names, " "); got != c.want || got == "" && why == nil {
			t.Errorf("%q with %+v: chose %q for %v, want %q", c.env, c.hints, got, why, c.want)
		}
	}
}

func TestDatagramsFitTheirPlace(t *testing.T) {
	eth := netif.Addr{IP: netip.MustParseAddr("192.0.2.1"), MTU: 1500}
	overUDP := Place{datagram: func(mtu int) int { return udpPayload(eth, mtu) }}
	iWARP := Place{Domain: "eth0", datagram: func(int) int { return 0 }}
	for _, c := range []struct {
		at        Place
		asked     DatagramSizes
		mtu, size int
		refused   string
	}{
		{overUDP, DatagramSizes{1472, 1472}, 0, 1472, ""},
		{overUDP, DatagramSizes{}, 9000, 1472, ""},
		{overUDP, DatagramSizes{Message: 549}, 576, 548, "endpoint.max_msg_size: asked for 549, on offer: at most 548"},
		{overUDP, DatagramSizes{Inject: 1473}, 0, 1472, "tx.inject_size: asked for 1473, on offer: at most 1472"},
		{iWARP, DatagramSizes{}, 0, 0, "endpoint.type: asked for FI_EP_DGRAM, on offer: no datagrams on eth0, which is iWARP"},
	} {
		var n fabric.Negotiation
		size, ok := c.at.GrantDatagrams(&n, c.asked, c.mtu)
		if refused := fabric.Join(n.Refusals, "; "); size != c.size || refused != c.refused || ok != (refused == "") {
			t.Errorf("%+v within %d: got %d, %v, %q; want %d, %q", c.asked, c.mtu, size, ok, refused, c.size, c.refused)
		}
	}
}

//go:build !portable

package udp

import (
	"fmt"
	"os/exec"
	"regexp"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/wire"
)

var loopbacks = map[string]int{"127.0.0.1": 28, "::1": 48} // and their headers

func TestEveryShortCutHasAFallback(t *testing.T) {
	for without := range coalescing << 1 {
		t.Run(fmt.Sprintf("without_%03b", without), func(t *testing.T) {
			r := newRigAt(t, "127.0.0.1:0", without)
			r.cfg.MTU = 1500
			dialer, accepted := r.connect("127.0.0.1")
			r.transfer(dialer, accepted, 256<<10)
			r.transfer(accepted, dialer, 256<<10)
			for _, s := range []*socket{dialer.s.sock, accepted.s.sock} {
				gro := expect.Value(unix.GetsockoptInt(s.watched.FD, unix.IPPROTO_UDP, unix.UDP_GRO))(t)
				if s.without != without || (gro == 0) != (without&coalescing != 0) {
					t.Errorf("the socket is without %03b, and has UDP_GRO %d", s.without, gro)
				}
			}
			if size := accepted.PacketSize(); size > 1472 || r.strays() > 0 {
				t.Errorf("packets of %d bytes, and %d strays", size, r.strays())
			}
		})
	}
}

func TestWildcardListenerAnswersFromTheAddressCalled(t *testing.T) {
	if !testenv.InNetNS(t) {
		return
	}
	testenv.IP(t, "address add 2001:db8::2/128 dev lo nodad")
	for _, c := range []struct{ name, from, to string }{
		{"0.0.0.0:0", "127.0.0.1", "127.0.0.2"},
		{":0", "127.0.0.1", "127.0.0.2"},
		{":0", "::1", "2001:db8::2"},
	} {
		r := newRigAt(t, c.name, 0)
		p := r.puppetBetween(c.from, c.to)
		p.ask(wire.Packet{Kind: wire.PacketAck}, wire.PacketReset)
		p.ask(callPacket(2, p.ask(callPacket(2, 0), wire.PacketRetry).Token), wire.PacketWelcome)
		dialer, accepted := r.connect(c.to)
		r.transfer(accepted, dialer, 1<<20)
		if local, _ := accepted.Names(); local != r.at(c.to).String() {
			t.Errorf("%+v: the accepted end is %s", c, local)
		}
	}
}

// wantNoFragments reads the counters of the test's network namespace.
func wantNoFragments(t *testing.T) {
	t.Helper()
	out := expect.Value(exec.CommandContext(t.Context(), testenv.Program(t, "nstat"), "-asz", "IpFragCreates", "Ip6FragCreates").Output())(t)
	if len(regexp.MustCompile(`FragCreates +0 `).FindAll(out, -1)) != 2 {
		t.Errorf("packets were fragmented:\n%s", out)
	}
}

func TestPacketsFitThePath(t *testing.T) {
	if !testenv.InNetNS(t) {
		return
	}
	for host, headers := range loopbacks {
		for _, without := range []feature{0, segmenting} {
			testenv.IP(t, "link set lo mtu 9000")
			r := newRigAt(t, ":0", without)
			dialer, accepted := r.connect(host)
			if size := dialer.PacketSize(); size != 9000-headers {
				t.Errorf("%s: packets of %d bytes at first", host, size)
			}
			r.transferWith(dialer, accepted, 1<<20, func() { testenv.IP(t, "link set lo mtu 1300") })
			r.transfer(dialer, accepted, 64<<10)
			r.transfer(accepted, dialer, 64<<10)
			if a, b := dialer.PacketSize(), accepted.PacketSize(); a != 1300-headers || b != a {
				t.Errorf("%s: packets of %d and %d bytes after the path has shrunk", host, a, b)
			}
		}
	}
	wantNoFragments(t)
}

func TestPacketsFitAPathThatDropsLongOnesSilently(t *testing.T) {
	if testenv.Program(t, "nft"); !testenv.InNetNS(t) {
		return
	}
	const rules = "table inet weft { chain hole { type filter hook input priority 0; udp length > 1400 drop; }; }"
	r := newRigAt(t, "127.0.0.1:0", segmenting) // the filter would see a burst as one packet
	dialer, accepted := r.connect("127.0.0.1")
	r.transferWith(dialer, accepted, 1<<20, func() {
		if out, err := exec.CommandContext(t.Context(), "nft", rules).CombinedOutput(); err != nil {
			t.Fatalf("nft: %v\n%s", err, out)
		}
	})
	r.transfer(dialer, accepted, 256<<10)
	if size := dialer.PacketSize(); size > 1392 || size < 1232 {
		t.Errorf("packets of %d bytes", size)
	}
}

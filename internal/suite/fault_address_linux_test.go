package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

func TestFaultWildcardListensEverywhereAndReportsDialableAddress(t *testing.T) {
	faultEachNetwork(t, func(t *testing.T, k kind) {
		c := spawnFar(t, func(parent *childPipe) {
			for {
				check(t, k.at(t, faultMainCable.Far, 0).client(t, setup{}, childHear[weft.Address](parent)).echo(bounded(t), nil))
				parent.proceed()
			}
		})
		testenv.IP(t, "addr add 10.77.0.3/24 dev near")
		for _, wildcard := range []string{"", "0.0.0.0"} {
			reported := faultServeEcho(t, k.at(t, wildcard, 0))
			ap, _ := reported.AddrPort()
			at := func(host string) weft.Address { return parse(t, k.at(t, host, int(ap.Port())).address) }
			for _, addr := range []weft.Address{reported, at(faultMainCable.Near), at("10.77.0.3")} {
				childTell(c.childPipe, addr)
				c.await()
			}
			if check(t, k.client(t, setup{}, at("127.0.0.1")).echo(bounded(t), nil)); wildcard == "" {
				check(t, k.client(t, setup{}, at("::1")).echo(bounded(t), nil))
			}
		}
	})
}

// faultExchanged returns what addr reads as after a trip as text, and as bytes.
func faultExchanged(t *testing.T, addr weft.Address) (both [2]weft.Address) {
	check(t, both[0].UnmarshalText(must(addr.MarshalText())(t)))
	check(t, both[1].UnmarshalBinary(must(addr.MarshalBinary())(t)))
	return both
}

func TestFaultIPv6AddressSurvivesExchangeWithItsZone(t *testing.T) {
	faultEachNetwork(t, func(t *testing.T, k kind) {
		testenv.Need(t, hasIPv6(), "needs IPv6")
		testenv.IP(t, "link add near type veth peer name far", "link set far up")
		faultPlugIn(t, "near", "fe80::1")
		faultPlugIn(t, "near", "fd77::1")
		testenv.AwaitCarrier(t, "near")
		for _, host := range []string{"::1", "fd77::1", "fe80::1%near"} {
			for _, addr := range faultExchanged(t, faultServeEcho(t, k.at(t, host, 0))) {
				ap, _ := addr.AddrPort()
				wantEqual(t, "the host", ap.Addr().String(), host)
				check(t, k.at(t, host, 0).client(t, setup{}, addr).echo(bounded(t), faultPattern(1, large)))
			}
		}
	})
}

package suite

import (
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

func TestFaultOneLinkLocalAddressOnTwoLinksIsTwoPeers(t *testing.T) {
	const port = 7000
	faultEachNetwork(t, func(t *testing.T, k kind) {
		testenv.Need(t, hasIPv6(), "needs IPv6")
		var children [3]*child
		for i := range children {
			children[i] = faultCable{fmt.Sprint("near", i), "fe80::1", "fe80::2"}.spawn(t, func(parent *childPipe) {
				n := faultDial(t, k.at(t, "fe80::2%far", port), setup{}, parse(t, k.at(t, "fe80::1%far", port).address))
				parent.proceed()
				for {
					text := childHear[string](parent)
					faultCheckEcho(t, n, text)
					parent.proceed()
				}
			})
			children[i].await()
		}
		n := k.at(t, "::", port).open(t, setup{})
		for i, c := range children {
			addr, text := parse(t, k.at(t, fmt.Sprint("fe80::2%near", i), port).address), fmt.Sprint("link ", i)
			// The first is dialed, the second dials as a known peer, and the third as a stranger.
			var peer weft.Peer
			if i < 2 {
				peer = must(n.AddressVector().Insert(addr))(t)
			}
			if i == 0 {
				check(t, n.Send(bounded(t), peer, faultGreeting, nil))
			}
			childTell(c.childPipe, text)
			from := must(n.Recv(bounded(t), peer, 0, make([]byte, len(text))))(t).From
			wantEqual(t, "the source's address", must(n.PeerAddr(from))(t), addr)
			check(t, n.Send(bounded(t), from, 0, []byte(text)))
			c.await()
		}
	}, weft.RDM)
}

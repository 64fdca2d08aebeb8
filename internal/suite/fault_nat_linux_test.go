package suite

import (
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

func TestFaultClientsBehindOneSourceNATAreTwoPeers(t *testing.T) {
	const port, rounds = 7000, 3
	faultEachNetwork(t, func(t *testing.T, k kind) {
		cables := []faultCable{{"near0", "10.77.0.1", "10.77.0.2"}, {"near1", "10.77.1.1", "10.77.1.2"}}
		// Networks behind a NAT repeat each other's private addresses, too.
		private := parse(t, k.at(t, "192.168.0.2", port).address)
		var children []*child
		for _, cable := range cables {
			children = append(children, cable.spawn(t, func(parent *childPipe) {
				cable := childHear[faultCable](parent)
				for _, advertised := range []weft.Address{{}, private} {
					n := faultDial(t, k.at(t, cable.Far, port), setup{config: weft.Config{Advertise: advertised}}, parse(t, k.at(t, cable.Near, port).address))
					for range rounds {
						parent.await()
						faultCheckEcho(t, n, cable.Name)
					}
					parent.await()
					check(t, n.Close())
				}
				parent.proceed()
			}))
		}
		testenv.IP(t, "route add 10.88.0.1 dev near0") // replies are routed before the NAT is undone, and again after
		faultFilter(t, "nat", "input", `iifname "near*" snat to 10.88.0.1`)
		n := k.at(t, "0.0.0.0", port).open(t, faultUntimed)
		for i, c := range children {
			childTell(c.childPipe, cables[i])
		}
		for range 2 {
			var first [2]weft.Peer
			for round := range rounds {
				var from [2]weft.Peer
				for i, c := range children {
					c.proceed()
					from[i] = n.expect(t, 0, []byte(cables[i].Name)).From
				}
				if round == 0 {
					first = from
				}
				wantEqual(t, "the clients are two lasting peers", from == first && from[0] != from[1], true)
				for i := range children {
					check(t, n.Send(bounded(t), from[i], 0, []byte(cables[i].Name)))
				}
			}
			for _, c := range children {
				c.proceed()
			}
		}
		for _, c := range children {
			c.await()
		}
	}, weft.RDM)
}

func TestFaultServerBehindDestinationNATIsOnePeer(t *testing.T) {
	const count = 20
	faultEachNetwork(t, func(t *testing.T, k kind) {
		own, service := k.at(t, faultMainCable.Near, 7000), parse(t, k.at(t, "10.77.0.99", 80).address)
		message := func(i int) []byte { return payload(uint64(i), []int{small, k.eager + 1}[i%2]) }
		c := spawnFar(t, func(parent *childPipe) {
			n := faultDial(t, k.at(t, faultMainCable.Far, 0), faultUntimed, childHear[weft.Address](parent))
			if faultCheckEcho(t, n, "through the NAT"); k.typ == weft.RDM {
				direct := must(n.Peer(own.address))(t)
				check(t, n.Send(bounded(t), direct, faultGreeting, nil))
				for i := range count {
					n.send(t, weft.Op{Peer: []weft.Peer{n.peer, n.peer, direct}[i%3], Buf: message(i), Flags: weft.Tagged})
				}
				n.succeed(t, count)
			}
			parent.proceed()
		})
		testenv.IP(t, "addr add 10.77.0.99/32 dev near")
		faultFilter(t, "nat", "prerouting", fmt.Sprintf("ip daddr 10.77.0.99 meta l4proto { tcp, udp } th dport 80 dnat to %s:7000", faultMainCable.Near))
		server := faultListen(t, own, setup{config: weft.Config{Advertise: service}})
		wantEqual(t, "the address given out", server.addr, service)
		childTell(c.childPipe, server.addr)
		n := server.accept()
		first := n.expect(t, 0, []byte("through the NAT"))
		check(t, n.Send(bounded(t), first.From, 0, first.Buf))
		for i := 0; i < count && k.typ == weft.RDM; i++ {
			wantEqual(t, "the source, under either name", n.expect(t, 0, message(i)).From, first.From)
		}
		c.await()
	})
}

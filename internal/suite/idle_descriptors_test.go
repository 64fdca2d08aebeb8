//go:build unix

package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
)

// The peers that connect before a process runs out of descriptors, and those that it has in all.
// The tests leave out udp, where a connection has no descriptor to yield.
const earlyPeers, allPeers = 8, 20

func TestIdleConnectionsYieldTheirDescriptorsToDials(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, kind.hasSocket, weft.RDM), func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) {
			n := k.open(t, setup{}).watched(t)
			var servers []weft.Peer
			for range allPeers {
				servers = append(servers, must(n.AddressVector().Insert(childHear[weft.Address](parent)))(t))
			}
			for i := range 2 * allPeers {
				if i == earlyPeers {
					defer faultHoardDescriptors(t, 0)()
				}
				n.peer = servers[i%allPeers]
				n.wantEcho(t, payload(uint64(i), small))
			}
			wantEqual(t, "shutdown events", n.departures(), 0)
			parent.proceed()
		})
		for range allPeers {
			childTell(c.childPipe, faultServeEcho(t, k))
		}
		c.await()
	})
}

func TestIdleConnectionsYieldTheirDescriptorsToCallers(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, kind.hasSocket, weft.RDM), func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) {
			childTell(parent, faultServeEcho(t, k))
			parent.await()
			release := faultHoardDescriptors(t, 0)
			parent.proceed()
			parent.await()
			release() // the hoard is collected unless something refers to it
		})
		server := childHear[weft.Address](c.childPipe)
		var clients []*node
		for range allPeers {
			clients = append(clients, faultDial(t, k, faultUntimed, server).watched(t))
		}
		for i := range 2 * allPeers {
			if i == earlyPeers {
				c.proceed()
				c.await()
			}
			clients[i%allPeers].wantEcho(t, payload(uint64(i), small))
		}
		for _, n := range clients {
			wantEqual(t, "shutdown events", n.departures(), 0)
		}
	})
}

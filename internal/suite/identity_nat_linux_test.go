package suite

import (
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

func TestCallerIsKnownAtOnceByItsAddressBeforeDestinationNAT(t *testing.T) {
	faultEachNetwork(t, func(t *testing.T, k kind) {
		wantKnownByAlias(t, k, func(round int) (bound, advertised weft.Address) {
			if round == 0 {
				faultFilter(t, "nat", "output", "ip daddr 127.0.0.99 dnat to 127.0.0.1")
			}
			return parse(t, k.at(t, "127.0.0.1", 7000+round).address), parse(t, k.at(t, "127.0.0.99", 7000+round).address)
		})
	}, weft.RDM)
}

const (
	natPrivateHost = "192.168.0.2" // each client has this address and port behind its own NAT
	natPort        = 7000
	natServerPort  = 7001
)

var natCables = [2]faultCable{{"near0", "10.77.0.1", "10.77.0.2"}, {"near1", "10.77.1.1", "10.77.1.2"}}

// spawnBehindNATs starts two clients that have one private address. When told to proceed, each sends
// its cable's name twice, wants just that back, and says so.
func spawnBehindNATs(t *testing.T, k kind) (clients [2]*child) {
	for i, cable := range natCables {
		clients[i] = cable.spawn(t, func(parent *childPipe) {
			cable := childHear[faultCable](parent)
			testenv.IP(t, fmt.Sprintf("addr add %s/32 dev lo", natPrivateHost))
			faultFilter(t, "nat", "postrouting", "oifname far masquerade")
			n := faultDial(t, k.at(t, natPrivateHost, natPort), faultUntimed, parse(t, k.at(t, cable.Near, natServerPort).address))
			parent.await()
			for tag := range uint64(2) {
				check(t, n.Send(bounded(t), n.peer, tag, []byte(cable.Name)))
			}
			n.expect(t, 0, []byte(cable.Name))
			parent.proceed()
		})
		childTell(clients[i].childPipe, cable)
	}
	return clients
}

// answerBehindNATs has both clients call, and then answers each at the handle that source finds for its first message.
func answerBehindNATs(t *testing.T, server *node, clients [2]*child, source func(name []byte) weft.Peer) {
	t.Helper()
	var handles [2]weft.Peer
	for i, c := range clients {
		c.proceed()
		name := []byte(natCables[i].Name)
		handles[i] = source(name)
		wantEqual(t, "the source of the second message", server.expect(t, 1, name).From, handles[i])
	}
	wantEqual(t, "the clients have one handle", handles[0] == handles[1], false)
	for i, c := range clients {
		check(t, server.Send(bounded(t), handles[i], 0, []byte(natCables[i].Name)))
		c.await()
	}
}

// swallowPrivateAddress has a dial to the clients' private address go unanswered for ever.
func swallowPrivateAddress(t *testing.T) {
	testenv.IP(t, fmt.Sprintf("addr add %s/32 dev lo", natPrivateHost))
	faultFilter(t, "filter", "input", fmt.Sprintf("ip daddr %s drop", natPrivateHost))
}

func TestPrivateAddressBehindTwoNATsLeadsToItsListenerOnTheServersNetwork(t *testing.T) {
	faultEachNetwork(t, func(t *testing.T, k kind) {
		clients := spawnBehindNATs(t, k)
		testenv.IP(t, fmt.Sprintf("addr add %s/32 dev lo", natPrivateHost))
		owner := k.at(t, natPrivateHost, natPort).open(t, setup{})
		server := k.at(t, "0.0.0.0", natServerPort).open(t, faultUntimed)
		server.peer = server.meet(t, owner)
		answerBehindNATs(t, server, clients, func(name []byte) weft.Peer {
			from := server.expect(t, 0, name).From
			wantEqual(t, "the client has the handle of the address", from == server.peer, false)
			check(t, server.Send(bounded(t), server.peer, 0, []byte("owner")))
			owner.expect(t, 0, []byte("owner"))
			return from
		})
	}, weft.RDM)
}

func TestClientsBehindTwoNATsAreAnsweredAtTheirMessagesSource(t *testing.T) {
	faultEachNetwork(t, func(t *testing.T, k kind) {
		clients := spawnBehindNATs(t, k)
		swallowPrivateAddress(t)
		server := k.at(t, "0.0.0.0", natServerPort).open(t, faultUntimed)
		answerBehindNATs(t, server, clients, func(name []byte) weft.Peer { return server.expect(t, 0, name).From })
	}, weft.RDM)
}

func TestClientsBehindTwoNATsAreAnsweredAtTheAddressOfTheirSourceError(t *testing.T) {
	faultEachNetwork(t, func(t *testing.T, k kind) {
		clients := spawnBehindNATs(t, k)
		swallowPrivateAddress(t)
		server := k.at(t, "0.0.0.0", natServerPort).open(t, setup{info: sourceErrors, config: faultUntimed.config})
		answerBehindNATs(t, server, clients, func(name []byte) weft.Peer { return server.insertSource(t, 0, name) })
	}, weft.RDM)
}

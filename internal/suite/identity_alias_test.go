//go:build unix

package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
)

// An aliasedCaller says where a child is to listen, what it is to give out instead, and whom it is to call.
type aliasedCaller struct{ Bound, Advertised, Server weft.Address }

// wantKnownByAlias checks that a caller whose advertised address does lead to it has that
// address's handle from its first message on. For each round, place returns fresh addresses.
func wantKnownByAlias(t *testing.T, k kind, place func(round int) (bound, advertised weft.Address)) {
	const rounds, count = 12, 4
	// In odd rounds both sides send, and so dial, at once.
	crossing := func(round int) bool { return round%2 == 1 }
	sendAll := func(n *node) {
		for i := range uint64(count) {
			check(t, n.Send(bounded(t), n.peer, 0, payload(i, small)))
		}
	}
	expectAll := func(n *node) {
		for i := range uint64(count) {
			wantEqual(t, "source", n.expect(t, 0, payload(i, small)).From, n.peer)
		}
	}
	c := spawn(t, func(parent *childPipe) {
		for range rounds {
			at := childHear[aliasedCaller](parent)
			n := faultDial(t, k, setup{info: weft.Info{Src: at.Bound}, config: weft.Config{Advertise: at.Advertised}}, at.Server)
			parent.proceed()
			parent.await()
			sendAll(n)
			expectAll(n)
			parent.proceed()
			parent.await()
			check(t, n.Close())
		}
	})
	for round := range rounds {
		server := k.open(t, setup{})
		bound, advertised := place(round)
		server.peer = must(server.AddressVector().Insert(advertised))(t)
		childTell(c.childPipe, aliasedCaller{bound, advertised, server.Addr()})
		c.await()
		posted := round%4 < 2
		for i := 0; posted && i < count; i++ {
			server.recv(t, weft.Op{Buf: make([]byte, small), Context: uint64(i), Flags: weft.Tagged})
		}
		if c.proceed(); crossing(round) {
			sendAll(server)
		}
		if posted {
			for _, got := range server.succeed(t, count) {
				wantBytes(t, got.Buf, payload(got.Context, small))
				wantEqual(t, "source", got.From, server.peer)
			}
		} else {
			expectAll(server)
		}
		if !crossing(round) {
			sendAll(server)
		}
		c.await()
		check(t, server.Close())
		c.proceed()
	}
}

func TestCallerIsKnownAtOnceByAnotherNameOfItsAddress(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		wantKnownByAlias(t, k, func(int) (bound, advertised weft.Address) {
			bound = k.vacant(t)
			return bound, parse(t, byHostName(bound)) // on shm the same, which has no other name
		})
	}, weft.RDM)
}

func TestCallerIsKnownAtOnceByTheAddressOfItsRelay(t *testing.T) {
	faultInTurn(t, faultKindsWith(t, kind.overIP, weft.RDM), func(t *testing.T, k kind) {
		wantKnownByAlias(t, k, func(int) (bound, advertised weft.Address) {
			bound, advertised = k.vacant(t), k.vacant(t)
			k.forward(t, advertised, bound)
			return bound, advertised
		})
	})
}

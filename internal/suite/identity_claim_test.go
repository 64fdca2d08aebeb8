//go:build unix

package suite

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
)

// The tags between a server and a caller that gives out an address which is not its own.
const (
	claimToOwner = iota // what the server sends to that address
	claimToServer
	claimAnswer
)

// A claimant is a child with such a caller.
type claimant struct{ *child }

func spawnClaimant(t *testing.T, k kind, key []byte) claimant {
	return claimant{spawn(t, func(parent *childPipe) {
		addrs := childHear[[2]weft.Address](parent)
		n := faultDial(t, k, setup{config: weft.Config{Advertise: addrs[0], AuthKey: key}}, addrs[1])
		check(t, n.Send(bounded(t), n.peer, claimToServer, []byte("claimant")))
		check(t, n.Send(bounded(t), n.peer, markerTag, nil))
		n.expect(t, claimAnswer, []byte("answer"))
		childTell(parent, faultWaiting(t, n, claimToOwner))
	})}
}

// call returns once the claimant's message has reached the server.
func (c claimant) call(server *node, claimed weft.Address) {
	c.t.Helper()
	childTell(c.childPipe, [2]weft.Address{claimed, server.Addr()})
	faultAwaitOffer(c.t, server, markerTag)
}

// answer receives and answers that message, and checks that the claimant got nothing else.
func (c claimant) answer(server *node, owner weft.Peer) {
	t := c.t
	t.Helper()
	wantEqual(t, "the claimant's message is left for a receive from any peer", faultWaiting(t, server, claimToServer), true)
	from := server.expect(t, claimToServer, []byte("claimant")).From
	wantEqual(t, "the claimant has the handle of the address", from == owner, false)
	check(t, server.Send(bounded(t), from, claimAnswer, []byte("answer")))
	wantEqual(t, "the claimant got what was sent to the address", childHear[bool](c.childPipe), false)
}

// eachClaim runs test for each order of events, with no key and with one that all hold.
func eachClaim(t *testing.T, orders []string, test func(t *testing.T, k kind, key []byte, steps []string)) {
	faultEachKind(t, func(t *testing.T, k kind) {
		for name, key := range map[string][]byte{"open": nil, "key": theKey} {
			for _, order := range orders {
				t.Run(name+"/"+order, func(t *testing.T) { test(t, k, key, strings.Split(order, ",")) })
			}
		}
	}, weft.RDM)
}

func TestAddressLeadsToItsListenerAndNotToWhoeverClaimsIt(t *testing.T) {
	// The server inserts the address, sends to it and posts a receive directed at it.
	// The address's owner calls the server, as does the claimant.
	orders := []string{
		"insert,claimant,send,post",
		"insert,claimant,post,send",
		"claimant,insert,send,post",
		"claimant,insert,post,send",
		"insert,post,claimant,send",
		"insert,send,claimant,send,post",
		"insert,owner,claimant,send,post",
		"insert,claimant,owner,post,send",
		"owner,claimant,insert,send,post",
		"claimant,owner,insert,post,send",
	}
	eachClaim(t, orders, func(t *testing.T, k kind, key []byte, steps []string) {
		c, s := spawnClaimant(t, k, key), setup{config: weft.Config{AuthKey: key}}
		server := k.open(t, s)
		owner, sends := faultDial(t, k, s, server.Addr()), 0
		for _, step := range steps {
			switch step {
			case "insert":
				server.peer = server.meet(t, owner)
			case "send":
				check(t, server.Send(bounded(t), server.peer, claimToOwner, []byte("private")))
				sends++
			case "post":
				server.recv(t, weft.Op{Peer: server.peer, Buf: make([]byte, small), Tag: claimToServer, Context: 1, Flags: weft.Tagged})
			case "owner":
				check(t, owner.Send(bounded(t), owner.peer, faultLast, nil))
				faultAwaitOffer(t, server, faultLast)
			case "claimant":
				c.call(server, owner.Addr())
			}
		}
		c.answer(server, server.peer)
		for range sends {
			wantEqual(t, "the source at the owner", owner.expect(t, claimToOwner, []byte("private")).From, owner.peer)
		}
		check(t, owner.Send(bounded(t), owner.peer, claimToServer, []byte("owner")))
		got := server.next(t, 1)
		check(t, got.Err)
		wantEqual(t, "what the directed receive got", string(got.Buf), "owner")
		wantEqual(t, "its source", got.From, server.peer)
	})
}

func TestVacantAddressDoesNotLeadToWhoeverClaimsIt(t *testing.T) {
	orders := []string{"insert,claimant,send,receive", "claimant,insert,send,receive", "claimant,insert,receive,send"}
	eachClaim(t, orders, func(t *testing.T, k kind, key []byte, steps []string) {
		c := spawnClaimant(t, k, key)
		server, vacant := k.open(t, setup{config: weft.Config{AuthKey: key}}), k.vacant(t)
		for _, step := range steps {
			switch step {
			case "insert":
				server.peer = must(server.AddressVector().Insert(vacant))(t)
			case "send":
				wantFailure(t, server.Send(bounded(t), server.peer, claimToOwner, []byte("private")), weft.ErrConnRefused, false)
			case "receive":
				wantFailure(t, errorOf(server.Recv(bounded(t), server.peer, claimToServer, make([]byte, small))), weft.ErrConnRefused, false)
			case "claimant":
				c.call(server, vacant)
			}
		}
		c.answer(server, server.peer)
	})
}

var sourceErrors = weft.Info{Caps: weft.CapMsg | weft.CapTagged | weft.CapDirectedRecv | weft.CapSource | weft.CapSourceErr}

// insertSource receives a stranger's message, and inserts the address that comes with it.
func (n *node) insertSource(t *testing.T, tag uint64, want []byte) weft.Peer {
	t.Helper()
	n.recv(t, weft.Op{Buf: make([]byte, len(want)), Tag: tag, Context: 1, Flags: weft.Tagged})
	got := n.next(t, 1)
	wantFailure(t, got.Err, weft.ErrAddrNotAvail, true)
	wantBytes(t, got.Buf, want)
	e, _ := errors.AsType[*weft.Error](got.Err)
	return must(n.AddressVector().Insert(e.Addr))(t)
}

func TestSourceErrorHandsOverAnAddressThatReachesACallerWhoCannotBeDialed(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		c := spawnClaimant(t, k, nil)
		server := k.open(t, setup{info: sourceErrors})
		childTell(c.childPipe, [2]weft.Address{k.vacant(t), server.Addr()})
		peer := server.insertSource(t, claimToServer, []byte("claimant"))
		wantEqual(t, "the source of its next message", server.expect(t, markerTag, nil).From, peer)
		check(t, server.Send(bounded(t), peer, claimAnswer, []byte("answer")))
		wantEqual(t, "the caller got something else", childHear[bool](c.childPipe), false)
	}, weft.RDM)
}

//go:build unix

package suite

import (
	"net"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

var onePeer = setup{config: weft.Config{MaxPeers: 1}}

// It binds the relay's address again, and so is not parallel: see [testenv.Port].
func TestInsertedAddressIsDialedThoughItsEndpointRestedUnderAnother(t *testing.T) {
	faultInTurn(t, faultKindsWith(t, overNetwork, weft.RDM), func(t *testing.T, k kind) {
		var (
			at, relay = k.vacant(t), k.vacant(t)
			server    = k.open(t, onePeer)
			listener  *node
		)
		t.Run("while the relay lasts", func(relayed *testing.T) {
			k.forward(relayed, relay, at)
			listener = faultDial(t, k, setup{info: weft.Info{Src: at}, config: weft.Config{Advertise: relay}}, server.Addr())
			for _, n := range []*node{listener, faultDial(t, k, setup{}, server.Addr())} {
				check(relayed, n.Send(bounded(t), n.peer, 0, nil))
				server.expect(relayed, 0, nil)
			}
		})
		heir := k.open(t, setup{info: weft.Info{Src: relay}})
		check(t, server.Send(bounded(t), must(server.AddressVector().Insert(at))(t), 7, []byte("for the listener")))
		listener.expect(t, 7, []byte("for the listener"))
		heir.wantNoMessage(t, 7)
	})
}

func TestConnectionRestsOnceItsStoppedPeerHasResumed(t *testing.T) {
	faultAtOnce(t, faultKinds(t, weft.RDM), func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) {
			n := faultDial(t, k, setup{}, childHear[weft.Address](parent))
			check(t, n.Send(bounded(t), n.peer, 0, nil))
			parent.proceed()
			parent.await()
		})
		server := k.open(t, onePeer)
		childTell(c.childPipe, server.Addr())
		server.expect(t, 0, nil)
		c.await()
		late := server.meet(t, k.open(t, setup{}))
		c.stop()
		wantError(t, server.Send(bounded(t), late, 0, nil), weft.ErrBusy)
		c.resume()
		eventually(t, "room is made", func() bool { return server.Send(bounded(t), late, 0, nil) == nil })
		c.proceed()
	})
}

func TestPeerThatProposesToRestTwiceIsDropped(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		if k.path != "tcp" {
			return // the engine's frames are the same on all
		}
		silent := closing(t, must(net.Listen("tcp", "127.0.0.1:0"))(t))
		server := k.open(t, setup{})
		r := k.rogue(t).dial(server.Addr())
		card := wire.Card{Version: wire.CardRendezvous, Port: 1, PID: 1, Nonce: 1, Name: silent.Addr().String()}
		r.write(wire.AppendHello(nil, &wire.Hello{Step: wire.Request, Version: wire.Version, RDM: true, ID: 1, Private: card.Bytes()}))
		faultRead(r, wire.ParseHello)
		rest := wire.Append(nil, &wire.Frame{Kind: wire.Rest})
		r.write(append(rest, rest...))
		server.awaitStats(t, "the caller is dropped", func(s weft.Stats) bool { return s.Failures == 1 && len(s.Peers) == 0 })
	}, weft.RDM)
}

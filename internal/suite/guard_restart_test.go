//go:build unix

package suite

import (
	"sync/atomic"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

// A successor cannot seal a Reset for its predecessor's connection, and with no peer
// timeout nothing else would end that.
func TestPeerRestartedUnderAKeyIsReachedAgain(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, overUDP, weft.RDM), func(t *testing.T, k kind) {
		config := weft.Config{AuthKey: theKey, PeerTimeout: -1}
		var lives [3]*child
		for i := range lives {
			lives[i] = spawn(t, func(parent *childPipe) {
				n := k.open(t, setup{info: weft.Info{Src: childHear[weft.Address](parent)}, config: config})
				parent.proceed()
				go faultEcho(t.Context(), n.Endpoint)
			})
		}
		addr := k.vacant(t)
		n := k.open(t, setup{config: config})
		for i, c := range lives {
			childTell(c.childPipe, addr)
			c.await()
			n.peer = must(n.Peer(addr.String()))(t)
			if i > 0 {
				// This goes on the old connection, unless that has been found dead already.
				if err := n.Send(bounded(t), n.peer, 0, nil); err != nil {
					wantError(t, err, weft.ErrConnReset)
				} else {
					n.expect(t, 0, nil)
				}
			}
			n.wantEcho(t, payload(uint64(i), small))
			wantEqual(t, "connects", n.Stats().Connects, uint64(i+1))
			c.kill()
		}
	})
}

func TestConnectionThatALivePeerHasDroppedUnderAKeyEnds(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, overUDP, weft.RDM), func(t *testing.T, k kind) {
		hasty := k.open(t, setup{config: weft.Config{AuthKey: theKey, PeerTimeout: faultTimeout}})
		relay := newPacketRelay(t, hasty.Addr())
		patient := faultDial(t, k, setup{config: weft.Config{AuthKey: theKey, PeerTimeout: -1}}, relay.addr)
		check(t, patient.Send(bounded(t), patient.peer, 0, nil))
		from := hasty.expect(t, 0, nil).From
		relay.meddle(func(passage) {})
		wantError(t, hasty.Send(bounded(t), from, 0, nil), weft.ErrTimedOut)

		// Once the link has stopped lingering, what comes for it is answered by a Reset in the clear.
		var forgotten atomic.Bool
		relay.meddle(func(p passage) {
			if forgotten.Load() || !p.up && wire.PacketKind(p.packet[0]) == wire.PacketReset {
				forgotten.Store(true)
				passOn(p)
			} else if p.up {
				passOn(p)
			}
		})
		wantError(t, patient.Send(bounded(t), patient.peer, 0, nil), weft.ErrConnReset)
		check(t, patient.Send(bounded(t), patient.peer, 1, nil))
		hasty.expect(t, 1, nil)
	})
}

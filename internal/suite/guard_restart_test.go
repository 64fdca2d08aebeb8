//go:build unix

package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
)

// A successor cannot seal a Reset for its predecessor's connection, and with no peer
// timeout nothing else would end that.
func TestPeerRestartedUnderAKeyIsReachedAgain(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, overUDP, weft.RDM), func(t *testing.T, k kind) {
		config := weft.Config{AuthKey: theKey, PeerTimeout: -1}
		var lives [3]*child // all started beforehand, so that the port is hardly ever free
		for i := range lives {
			lives[i] = spawn(t, func(parent *childPipe) {
				n := k.open(t, setup{info: weft.Info{Src: childHear[weft.Address](parent)}, config: config})
				childTell(parent, n.Addr())
				go faultEcho(t.Context(), n.Endpoint)
			})
		}
		var addr weft.Address
		n := k.open(t, setup{config: config})
		for i, c := range lives {
			childTell(c.childPipe, addr)
			addr = childHear[weft.Address](c.childPipe)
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

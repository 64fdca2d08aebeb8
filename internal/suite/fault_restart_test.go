//go:build unix

package suite

import (
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
)

// faultEachPlace is faultEachKind, and shm again with its names kept in a directory.
func faultEachPlace(t *testing.T, test func(t *testing.T, k kind, inDir bool)) {
	busy(t)
	faultEachKind(t, func(t *testing.T, k kind) {
		t.Run("default", func(t *testing.T) { test(t, k, false) })
		if k.path == "shm" {
			t.Run("directory", func(t *testing.T) { test(t, k, true) })
		}
	})
}

// A faultPlace tells a child where to serve.
type faultPlace struct {
	Addr weft.Address // zero to leave it open
	Dir  string
}

func (p faultPlace) setup() setup {
	return setup{info: weft.Info{Src: p.Addr}, config: weft.Config{SHMDir: p.Dir, PeerTimeout: -1}}
}

// spawnEcho starts a child that answers one message at place, which it fills in.
func spawnEcho(t *testing.T, k kind, place *faultPlace, inDir bool) *child {
	c := spawn(t, func(parent *childPipe) {
		server := faultListen(t, k, childHear[faultPlace](parent).setup())
		childTell(parent, server.addr)
		n := server.accept()
		msg := must(n.Recv(bounded(t), weft.AnyPeer, 0, make([]byte, 100)))(t)
		check(t, n.Send(bounded(t), msg.From, 0, msg.Buf))
	})
	if inDir && place.Dir == "" {
		place.Dir = faultSocketDir(t)
	}
	if place.Addr == (weft.Address{}) && k.ip {
		place.Addr = k.vacant(t)
	}
	childTell(c.childPipe, *place)
	place.Addr = childHear[weft.Address](c.childPipe)
	return c
}

func faultCheckEcho(t *testing.T, n *node, text string) {
	t.Helper()
	check(t, n.Send(bounded(t), n.peer, 0, []byte(text)))
	faultReceiveIntact(t, n, 0, []byte(text))
}

func TestFaultPeerRestartedAtSameAddressIsServed(t *testing.T) {
	faultEachPlace(t, func(t *testing.T, k kind, inDir bool) {
		var (
			place faultPlace
			n     *node
		)
		for life := range 3 {
			c := spawnEcho(t, k, &place, inDir)
			if n == nil || k.typ == weft.MSG {
				n = faultDial(t, k, faultPlace{Dir: place.Dir}.setup(), place.Addr)
			}
			faultCheckEcho(t, n, fmt.Sprint("life ", life))
			// What was meant for this life must fail, and not reach the next.
			check(t, n.PostSend(&weft.Op{Buf: make([]byte, 1<<20), Peer: n.peer, Flags: weft.Tagged}))
			c.kill()
			wantError(t, n.reap(t, 1)[0].Err, weft.ErrConnReset)
		}
	})
}

func TestFaultLiveDuplicateOfAddressIsRefused(t *testing.T) {
	faultEachPlace(t, func(t *testing.T, k kind, inDir bool) {
		var place faultPlace
		c := spawnEcho(t, k, &place, inDir)
		c.stop() // a stopped owner is still an owner
		s := place.setup()
		if k.typ == weft.RDM {
			wantError(t, k.bind(t, s).Enable(), weft.ErrAddrInUse)
		} else {
			_, err := weft.NewPassiveEndpoint(k.info(t, s), &s.config)
			wantError(t, err, weft.ErrAddrInUse)
		}
		c.resume()
		faultCheckEcho(t, faultDial(t, k, faultPlace{Dir: place.Dir}.setup(), place.Addr), "still there")
	})
}

//go:build unix

package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
)

func TestBudgetUsedFollowsWhatWaits(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		sizes := []int{small, 0}
		for i := range 100 { // enough for credit to be granted
			sizes = append(sizes, []int{0, small, 4 << 10, k.eager + 1}[i%4])
		}
		c := spawn(t, func(parent *childPipe) {
			n := faultDial(t, k, setup{}, childHear[weft.Address](parent))
			for _, size := range sizes {
				check(t, n.Send(bounded(t), n.peer, 0, faultPattern(1, size)))
				parent.await()
			}
			check(t, n.Close())
			parent.proceed()
		})
		server := faultListen(t, k, setup{})
		childTell(c.childPipe, server.addr)
		n := server.accept()
		for i, size := range sizes {
			faultAwaitOffer(t, n, 0)
			waiting := n.Stats().BudgetUsed
			n.expect(t, 0, faultPattern(1, size))
			if received := n.Stats().BudgetUsed; waiting <= 0 || received < 0 || i < 2 && received != 0 {
				t.Fatalf("message %d, of %d bytes: %d used while it waits, and %d once it is received", i, size, waiting, received)
			}
			c.proceed()
		}
		c.await()
		s := n.awaitStats(t, "the sender has left", func(s weft.Stats) bool { return len(s.Peers) == 0 })
		wantEqual(t, "used in the end", s.BudgetUsed, 0)
	})
}

//go:build unix

package suite

import (
	"context"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

// faultCloseAgainstStopped closes n, whose peer is stopped and whose Linger is faultLinger.
func faultCloseAgainstStopped(t *testing.T, n *node) error {
	t.Helper()
	start := time.Now()
	err := n.Close()
	// The default is 5 s.
	if took := time.Since(start); took > faultLinger+4*time.Second {
		t.Errorf("Close took %v, with a linger of %v", took, faultLinger)
	}
	return err
}

const faultLinger = 100 * time.Millisecond

var faultBrief = setup{config: weft.Config{Linger: faultLinger, PeerTimeout: -1}}

func TestCloseAgainstStoppedPeerReportsPossibleLoss(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		want := []byte("last words")
		c := spawn(t, func(parent *childPipe) {
			n := parent.link(k, setup{})
			parent.await()
			n.peer = weft.AnyPeer
			faultReceiveIntact(t, n, 0, want)
			parent.proceed()
		})
		n := c.link(k, faultBrief)
		c.stop()
		check(t, n.Send(bounded(t), n.peer, 0, want))
		err := faultCloseAgainstStopped(t, n)
		if k.path != "shm" {
			wantError(t, err, weft.ErrIO)
			return
		}
		// What is in shared memory needs no confirmation.
		check(t, err)
		c.resume()
		c.proceed()
		c.await()
	})
}

func TestCloseReportsInjectsThatStoppedPeerHadNoRoomFor(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) { parent.link(k, setup{}) })
		n := c.link(k, faultBrief)
		c.stop()
		for range 500 {
			check(t, n.PostSend(&weft.Op{Buf: make([]byte, 1000), Peer: n.peer, Flags: weft.Inject | weft.Silent}))
		}
		wantError(t, faultCloseAgainstStopped(t, n), weft.ErrIO)
	})
}

func TestShutdownAgainstStoppedPeerEndsWithItsContext(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		want := faultPattern(1, 4<<20)
		c := spawn(t, func(parent *childPipe) {
			n := parent.link(k, setup{})
			parent.await()
			faultReceiveIntact(t, n, 0, want)
			parent.proceed()
		})
		n := c.link(k, faultUntimed)
		c.stop()
		check(t, n.PostSend(&weft.Op{Buf: want, Peer: n.peer, Flags: weft.Tagged}))
		ctx, cancel := context.WithTimeout(t.Context(), faultLinger)
		defer cancel()
		wantError(t, n.Shutdown(ctx), context.DeadlineExceeded)

		// The transfer is still good, and a second try sees it out.
		c.resume()
		c.proceed()
		check(t, n.Shutdown(bounded(t)))
		check(t, n.reap(t, 1)[0].Err)
		c.await()
	})
}

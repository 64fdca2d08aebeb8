//go:build unix

package suite

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

// faultCloseWithinLinger closes n, whose peer confirms nothing and whose Linger is faultLinger.
func faultCloseWithinLinger(t *testing.T, n *node) error {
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

func TestFaultCloseAgainstStoppedPeerReportsPossibleLoss(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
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
		if k.needsReceipts() { // where nothing else succeeds without the peer
			n.send(t, weft.Op{Buf: want, Flags: weft.Tagged | weft.Inject | weft.Silent})
		} else {
			check(t, n.Send(bounded(t), n.peer, 0, want))
		}
		err := faultCloseWithinLinger(t, n)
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

func TestFaultCloseReportsInjectsThatStoppedPeerHadNoRoomFor(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) { parent.link(k, setup{}) })
		n := c.link(k, faultBrief)
		c.stop()
		for range 500 {
			check(t, n.PostSend(&weft.Op{Buf: make([]byte, 1000), Peer: n.peer, Flags: weft.Inject | weft.Silent}))
		}
		wantError(t, faultCloseWithinLinger(t, n), weft.ErrIO)
	})
}

func TestFaultShutdownAgainstStoppedPeerEndsWithItsContext(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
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

func TestFaultCloseDoesNotWaitOutADial(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		n := faultDial(t, k, faultBrief, k.rogue(t).listen(k.fabric))
		count := faultPostWaiters(t, n, weft.RemoteRegion{})
		n.send(t, weft.Op{Flags: weft.Inject | weft.Silent})
		wantError(t, faultCloseWithinLinger(t, n), weft.ErrIO)
		for _, done := range n.reap(t, count) {
			wantFailure(t, done.Err, weft.ErrCanceled, false)
		}
	})
}

func TestFaultShutdownEndsWhenThePeerThatItWaitsForIsKilled(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) { childTell(parent, parent.link(k, setup{}).expose(t, make([]byte, 8))) })
		n := c.link(k, faultUntimed)
		region := childHear[weft.RemoteRegion](c.childPipe)
		c.stop()
		count := faultPostWaiters(t, n, region)
		call := faultBegin(t, func(ctx context.Context) (weft.Message, error) { return weft.Message{}, n.Shutdown(ctx) })
		<-call.parked
		c.kill()
		wantError(t, call.end().err, weft.ErrIO)
		for _, done := range n.reap(t, count) {
			wantError(t, done.Err, weft.ErrConnReset)
		}
	})
}

func TestFaultCloseReturnsThoughThePeerTalksOnAndNeverLeaves(t *testing.T) {
	chatter := bytes.Repeat(faultFrames(wire.Frame{Kind: wire.Ping}, wire.Frame{Kind: wire.Pong}), 30)
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		n, r := faultMeetRogue(t, k, faultListen(t, k, faultBrief))
		n.send(t, weft.Op{Buf: make([]byte, large)})
		closed := inBackground(func() error { return faultCloseWithinLinger(t, n) })
		r.until("Close has hung up", func() bool {
			r.write(chatter)
			return r.ended
		})
		// What is in shared memory needs no confirmation.
		if err := closed(); err != nil || !k.overMemory() {
			wantError(t, err, weft.ErrIO)
		}
		wantError(t, n.next(t, 0).Err, weft.ErrCanceled)
	})
}

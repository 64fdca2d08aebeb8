package interop

import (
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

const (
	budget     = 64 << 10
	floodCount = 300 // more headers than the budget holds
)

// flooded returns a node whose budget has been overrun by a script, with
// messages of the given size whose tags count from zero.
func flooded(t *testing.T, size int, cfg weft.Config) (*node, *link, weft.Peer) {
	t.Helper()
	n, s := openRDMWith(t, weft.Info{Rx: weft.RxAttr{TotalBufferedRecv: budget}}, cfg), newScript(t)
	peer, l := n.insert(s.at), s.connect(n)
	expect.OK(t, s.listener.Close()) // nothing here has cause to dial
	frames := make([]frame, floodCount)
	for tag := range frames {
		frames[tag] = tagged(uint64(tag), pattern(uint64(tag), size))
	}
	l.send(frames...)
	n.await(0)
	return n, l, peer
}

// wantFlood receives with a mask, so that it checks the order too.
func wantFlood(n *node, from weft.Peer, size int) {
	n.t.Helper()
	op := weft.Op{Buf: make([]byte, size), Peer: from, Ignore: 1<<64 - 1, Flags: weft.Tagged}
	for tag := range uint64(floodCount) {
		msg := expect.Value(n.RecvOp(expect.Context(n.t), &op))(n.t)
		if wantBytes(n.t, msg.Buf, pattern(tag, size)); msg.Tag != tag {
			n.t.Fatalf("got tag %d, want %d", msg.Tag, tag)
		}
	}
}

func TestFullBudgetStallsOneConnection(t *testing.T) {
	for _, size := range []int{0, 8, 300} {
		n, l, peer := flooded(t, size, weft.Config{Linger: -1})
		l.send(heartbeat)
		s := newScript(t)
		other, bystander := n.insert(s.at), s.connect(n)
		for range 20 {
			bystander.exchange(n, other)
		}
		if n.has(floodCount - 1) {
			t.Fatalf("all messages of %d bytes were taken in, beyond the budget", size)
		}
		// The other direction is free, and the heartbeat is not answered ahead of this.
		expect.OK(t, n.Send(expect.Context(t), peer, 1, nil))
		l.want(tagged(1, nil))
		wantFlood(n, peer, size)
		l.want(pulse)
		l.exchange(n, peer)
	}
}

func TestStallEndsTheWaitForAnAck(t *testing.T) {
	n, s := openRDMWith(t, weft.Info{Rx: weft.RxAttr{TotalBufferedRecv: budget}}, weft.Config{Linger: -1}), newScript(t)
	peer, l, body := n.insert(s.at), s.connect(n), pattern(1, budget+1)
	n.send(weft.Op{Peer: peer, Context: 1, Flags: weft.DeliveryComplete})
	n.send(weft.Op{Peer: peer, Context: 2})
	l.want(frame{}.acked(), frame{}.acked())
	l.send(tagged(1, body), ack, ack)
	n.reap(2, nil)
	n.wantNoCompletion()
	n.wantMessage(1, body)
	n.reap(1, nil)
	l.exchange(n, peer)
}

// The process could exit as soon as one has succeeded.
func TestStallEndsNoSendThatIsYetToBeWritten(t *testing.T) {
	const size, header = 8000, 16
	n, s := openRDMWith(t, weft.Info{Rx: weft.RxAttr{TotalBufferedRecv: budget}}, weft.Config{Linger: -1}), newScript(t)
	peer, l, sends := n.insert(s.at), s.connect(n), uint64(0)
	before, buf := n.Stats().SentBytes, make([]byte, size)
	for ; n.Stats().LinkStalls == 0; sends++ {
		n.send(weft.Op{Peer: peer, Buf: buf, Context: sends})
	}
	l.send(tagged(1, pattern(1, budget+1)))
	n.await(1)
	var done [1]weft.Completion
	succeeded := uint64(0)
	for ; n.CompletionQueue().Poll(done[:]) > 0; succeeded++ {
		expect.OK(t, done[0].Err)
	}
	if written := n.Stats().SentBytes - before; succeeded == 0 || succeeded*(size+header) > written {
		t.Errorf("%d of %d sends have succeeded, and %d bytes are written", succeeded, sends, written)
	}
}

func TestStallEndsASendThatIsWrittenAheadOfOnesThatAreNot(t *testing.T) {
	n, s := openRDMWith(t, weft.Info{Rx: weft.RxAttr{TotalBufferedRecv: budget}}, weft.Config{Linger: -1}), newScript(t)
	peer, l, body := n.insert(s.at), s.connect(n), pattern(1, budget+1)
	n.send(weft.Op{Peer: peer, Context: 1})
	for buf := make([]byte, n.Info().Tx.InjectSize); n.Stats().LinkStalls == 0; {
		n.send(weft.Op{Peer: peer, Buf: buf, Flags: weft.Inject | weft.Silent})
	}
	l.send(tagged(1, body), ack, tagged(2, nil))
	n.reap(1, nil)
	n.wantMessage(1, body)
	n.wantMessage(2, nil)
}

func TestMessageBeyondBudgetWaitsForItsReceive(t *testing.T) {
	n := openRDMWith(t, weft.Info{Rx: weft.RxAttr{TotalBufferedRecv: budget}}, weft.Config{Linger: -1})
	l, body := newScript(t).connect(n), pattern(1, budget+1)
	l.send(tagged(1, body).acked(), tagged(2, nil))
	if n.await(1); n.has(2) {
		t.Fatal("reading went on past a message with no room")
	}
	n.wantMessage(1, body)
	l.want(ack)
	n.wantMessage(2, nil)
}

func TestStalledPeerCloses(t *testing.T) {
	n, l, _ := flooded(t, 300, weft.Config{Linger: -1})
	expect.OK(t, l.CloseWrite())
	wantFlood(n, weft.AnyPeer, 300)
	l.wantEnd()
}

// The hang-up is behind the stall, so only the check on the peer can find it.
func TestStalledPeerClosesWhileAwaited(t *testing.T) {
	for _, receives := range []string{"wildcard", "directed"} {
		t.Run(receives, func(t *testing.T) {
			n, l, peer := flooded(t, 300, weft.Config{Linger: -1, PeerTimeout: time.Second})
			n.send(weft.Op{Peer: peer, Flags: weft.DeliveryComplete})
			l.want(frame{}.acked())
			expect.OK(t, l.Close())
			n.reap(0, weft.ErrConnReset)
			if receives == "wildcard" {
				peer = weft.AnyPeer
			}
			wantFlood(n, peer, 300)
		})
	}
}

func TestCloseReadsPastStall(t *testing.T) {
	n, l, peer := flooded(t, 300, weft.Config{Linger: expect.Patience})
	expect.OK(t, n.Send(expect.Context(t), peer, 1, nil))
	closed := start(n.Close)
	l.want(tagged(1, nil))
	l.wantEnd()
	expect.OK(t, l.Close())
	expect.OK(t, <-closed)
}

package interop

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// clog is more than the sockets of a loopback connection hold.
const clog = 48 << 20

// start runs a call that needs the script to go on.
func start(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

func TestCancelInMidSendEndsConnection(t *testing.T) {
	n, s := openRDM(t), newScript(t)
	peer, l := n.insert(s.at), s.connect(n)
	n.send(weft.Op{Peer: peer, Buf: make([]byte, clog), Context: 1})
	l.read(16)
	n.send(weft.Op{Peer: peer, Context: 2})
	n.send(weft.Op{Peer: peer, Context: 3})

	// One that has not begun goes alone.
	expect.OK(t, n.Cancel(2))
	wantCommitted(t, n.reap(2, weft.ErrCanceled).Err, false)
	n.wantNoCompletion()

	expect.OK(t, n.Cancel(1))
	wantCommitted(t, n.reap(1, weft.ErrCanceled).Err, true)
	wantCommitted(t, n.reap(3, weft.ErrConnAborted).Err, false)
	if got, err := io.Copy(io.Discard, l); got >= clog || err != nil {
		t.Fatalf("read %d of %d bytes, then %v", got, clog, err)
	}
	n.send(weft.Op{Peer: peer})
	s.answer().take(frame{})
}

func TestCancelNearEndOfSendKeepsConnection(t *testing.T) {
	const size = 1 << 20
	n, l, peer := connected(t)
	body, sent, before := pattern(1, size), uint64(0), n.Stats().SentBytes
	// Send until one sticks. It is being written, unless the last filled the socket exactly.
	for ; sent < clog/size; sent++ {
		if n.send(weft.Op{Peer: peer, Buf: body, Context: sent}); n.Stats().SentBytes-before < (sent+1)*(16+size) {
			break
		}
	}
	expect.OK(t, n.Cancel(sent))
	begun := committed(t, n.reap(sent, weft.ErrCanceled).Err)
	clear(body)
	want := frame{payload: pattern(1, size)}
	for i := range sent {
		l.take(want)
		n.reap(i, nil)
	}
	if begun {
		l.take(want)
	}
	l.exchange(n, peer)
}

func TestCancelInMidReceiveKeepsConnection(t *testing.T) {
	n, l, peer := connected(t)
	text, buf := tagged(1, pattern(1, 100000)).acked().bytes(little, 0), make([]byte, 100000)
	l.write(text[:1000])
	n.await(1)
	// The receive matches at once, so the deadline finds it under way.
	var err error
	for timeout := 10 * time.Millisecond; n.has(1) && timeout < expect.Patience; timeout *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		_, err = n.Recv(ctx, peer, 1, buf)
		cancel()
	}
	expect.Error(t, err, weft.ErrTimedOut)
	wantCommitted(t, err, true)
	clear(buf)
	l.write(text[1000:])
	l.want(ack)
	l.exchange(n, peer)
	wantBytes(t, buf, make([]byte, len(buf)))
}

func TestCloseFlushesAndAwaitsPeer(t *testing.T) {
	n, s := openRDMWith(t, weft.Info{}, weft.Config{Linger: expect.Patience}), newScript(t)
	peer := n.insert(s.at)
	for tag := range uint64(100) {
		n.send(weft.Op{Peer: peer, Buf: pattern(tag, 4096), Tag: tag, Flags: weft.Tagged | weft.Inject | weft.Silent})
	}
	closed := start(n.Close)
	l := s.answer()
	for tag := range uint64(100) {
		// Were these left unread, closing the socket would reset the connection.
		l.send(tagged(tag, pattern(tag, 1000)))
		l.want(tagged(tag, pattern(tag, 4096)))
	}
	if l.wantEnd(); len(closed) > 0 {
		t.Fatalf("Close returned %v before the peer confirmed", <-closed)
	}
	expect.OK(t, l.Close())
	expect.OK(t, <-closed)
}

func TestCloseReportsUnconfirmedSends(t *testing.T) {
	n, s := openRDMWith(t, weft.Info{}, weft.Config{Linger: 20 * time.Millisecond}), newScript(t)
	peer, l := n.insert(s.at), s.connect(n)
	l.exchange(n, peer)
	expect.Error(t, n.Close(), weft.ErrIO)
	l.wantEnd()
}

func TestShutdownFinishesTransfers(t *testing.T) {
	n, l, peer := connected(t)
	n.send(weft.Op{Peer: peer, Context: 1, Flags: weft.DeliveryComplete})
	n.post(weft.Op{Buf: make([]byte, 4), Tag: 7, Context: 2, Flags: weft.Tagged})
	l.want(frame{}.acked())
	l.send(rts(1, 7, 4).acked())
	l.want(cts(1))

	ctx := expect.Context(t)
	done := start(func() error { return n.Shutdown(ctx) })
	// A send to no peer is refused one way before Shutdown and another way after.
	expect.Eventually(t, "sends are refused", func() bool { return errors.Is(n.PostSend(&weft.Op{}), weft.ErrBadState) })
	l.send(ack)
	n.reap(1, nil)
	l.sync()
	l.send(data(1, []byte("rest")).acked())
	l.want(ack)
	l.wantEnd()
	wantBytes(t, n.reap(2, nil).Buf, []byte("rest"))

	l.send(tagged(8, []byte("crossed the hang-up")))
	expect.OK(t, l.Close())
	expect.OK(t, <-done)
	n.wantMessage(8, []byte("crossed the hang-up"))
	expect.OK(t, n.Close())
}

func TestPeerHangsUp(t *testing.T) {
	n, l := acceptedMSG(t, weft.CapMsg)
	n.send(weft.Op{Context: 1, Flags: weft.DeliveryComplete})
	l.want(frame{}.acked())
	l.send(frame{payload: []byte("last")})
	expect.OK(t, l.Close())
	expect.OK(t, wantEvent(t, n.events, weft.EventShutdown, "").Err)
	n.reap(1, weft.ErrShutdown)
	n.post(weft.Op{Buf: make([]byte, 4), Context: 2})
	wantBytes(t, n.reap(2, nil).Buf, []byte("last"))
	n.post(weft.Op{Context: 3})
	n.reap(3, weft.ErrShutdown)
}

func TestProbedMessageIsReceivedAfterShutdown(t *testing.T) {
	n, l, peer := connected(t)
	l.send(rts(1, 7, 4))
	pending := expect.Value(n.Probe(expect.Context(t), peer, 7, 0))(t)
	l.sync()
	expect.OK(t, n.Shutdown(expect.Context(t)))
	buf := make([]byte, 4)
	done := start(func() error { _, err := pending.Recv(expect.Context(t), buf); return err })
	l.want(cts(1))
	l.send(data(1, []byte("rest")))
	expect.OK(t, <-done)
}

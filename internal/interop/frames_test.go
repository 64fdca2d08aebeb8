package interop

import (
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestAcksCompleteSendsInOrder(t *testing.T) {
	n, l, peer := connected(t)
	n.send(weft.Op{Peer: peer, Context: 1, Flags: weft.TransmitComplete})
	n.send(weft.Op{Peer: peer, Context: 2})
	n.send(weft.Op{Peer: peer, Context: 3, Flags: weft.DeliveryComplete})
	n.send(weft.Op{Peer: peer, Context: 4, Tag: 8, Flags: weft.Tagged | weft.DeliveryComplete})
	l.want(frame{}.acked(), frame{}.acked(), frame{}.acked(), tagged(8, nil).acked())

	// A canceled send keeps its place in the order, and its ack is not for its successor.
	expect.OK(t, n.Cancel(3))
	wantCommitted(t, n.reap(3, weft.ErrCanceled).Err, true)
	n.send(weft.Op{Peer: peer, Context: 5, Flags: weft.DeliveryComplete})
	l.want(frame{}.acked())
	for _, context := range []uint64{1, 2, 3, 4, 5} {
		l.sync()
		n.wantNoCompletion()
		if l.send(ack); context != 3 {
			n.reap(context, nil)
		}
	}
}

// C drops what it has yet to read when a write to a process that has exited fails. It may also take one message and never the next.
func TestEachSendWaitsForItsOwnAck(t *testing.T) {
	n, l, peer := connected(t)
	l.exchange(n, peer)
	long := pattern(1, 100000)
	expect.Value(n.PostSends([]weft.Op{
		{Peer: peer, Context: 1}, {Peer: peer, Context: 2}, {Peer: peer, Context: 3, Buf: long},
		{Peer: peer, Context: 4, Flags: weft.Inject}, {Peer: peer, Context: 5}, {Peer: peer, Context: 6},
	}))(t)
	l.want(frame{}.acked(), frame{}.acked(), frame{payload: long}.acked(), frame{}, frame{}.acked(), frame{}.acked())
	n.reap(4, nil)
	for _, context := range []uint64{1, 2, 3} {
		l.sync()
		n.wantNoCompletion()
		l.send(ack)
		n.reap(context, nil)
	}
	expect.OK(t, n.Cancel(5))
	wantCommitted(t, n.reap(5, weft.ErrCanceled).Err, true)
	expect.OK(t, l.Close())
	wantCommitted(t, n.reap(6, weft.ErrShutdown).Err, true)
}

func TestAcksFollowArrival(t *testing.T) {
	n, l, _ := connected(t)
	n.post(weft.Op{Buf: make([]byte, 2), Tag: 3, Flags: weft.Tagged})
	// An ack names nothing, and may pass a pulse, so each frame goes alone.
	l.send(rts(1, 1, 4).acked())
	l.sync()
	l.send(tagged(2, []byte("unexpected")).acked(), heartbeat)
	l.want(ack, pulse)
	l.send(tagged(3, []byte("truncated")).acked(), heartbeat)
	l.want(ack, pulse)
	l.send(frame{payload: []byte("no ack")})
	l.sync()
	wantBytes(t, n.reap(0, weft.ErrTruncated).Buf, []byte("tr"))
	n.wantMessage(2, []byte("unexpected"))

	whole := tagged(4, pattern(4, 1000)).acked().bytes(little, 0)
	l.write(whole[:500])
	n.await(4)
	n.post(weft.Op{Buf: make([]byte, 4), Tag: 1, Flags: weft.Tagged})
	l.want(cts(1)) // and no ack for half a message
	l.write(whole[500:])
	l.send(heartbeat)
	l.want(ack, pulse)
	l.send(data(1, []byte("late")).acked())
	l.want(ack)
	wantBytes(t, n.reap(0, nil).Buf, []byte("late"))
	n.wantMessage(4, pattern(4, 1000))
	l.sync()
}

func TestHeartbeatIsInvisible(t *testing.T) {
	n, l, _ := connected(t)
	n.post(weft.Op{Buf: make([]byte, 8)})
	for range 300 { // the sequence byte wraps
		l.sync()
	}
	n.wantNoCompletion()
	l.send(frame{payload: []byte("real")})
	wantBytes(t, n.reap(0, nil).Buf, []byte("real"))
}

func TestForbiddenFrameEndsOnlyItsConnection(t *testing.T) {
	patched := func(f frame, at int, value byte) []byte {
		b := f.bytes(little, 0)
		b[at] = value
		return b
	}
	for name, text := range map[string][]byte{
		"ack of nothing":          ack.bytes(little, 0),
		"CTS of nothing":          cts(1).bytes(little, 0),
		"data of nothing":         data(1, []byte("x")).bytes(little, 0),
		"response to nothing":     pulse.bytes(little, 0),
		"five segments":           frame{op: opRead, segments: 5, words: make([]uint64, 15)}.bytes(little, 0),
		"read with payload":       frame{op: opRead, payload: []byte("x")}.bytes(little, 0),
		"unknown op":              frame{op: 8}.bytes(little, 0),
		"tagged without tag":      frame{op: opTagged}.bytes(little, 0),
		"header below 16":         patched(frame{}, 6, 15),
		"size below header":       patched(tagged(1, nil), 8, 23),
		"size of 2 to the 63rd":   patched(frame{}, 15, 0x80),
		"length of 2 to the 63rd": patched(rts(1, 1, 0), 31, 0x80),
	} {
		t.Run(name, func(t *testing.T) {
			n, bystander, other := connected(t)
			s := newScript(t)
			peer, l := n.insert(s.at), s.connect(n)
			n.post(weft.Op{Peer: peer, Tag: 9, Context: 1, Flags: weft.Tagged})
			n.post(weft.Op{Tag: 9, Context: 2, Flags: weft.Tagged})
			l.write(append(tagged(5, []byte("sound")).bytes(little, 0), text...))
			l.wantEnd()
			n.reap(1, weft.ErrProtocol)
			n.wantMessage(5, []byte("sound"))

			bystander.exchange(n, other)
			bystander.send(tagged(9, nil))
			n.reap(2, nil)
			n.send(weft.Op{Peer: peer})
			s.answer().take(frame{})
			n.reap(0, nil)
		})
	}
}

func TestAckWithPayloadEndsConnection(t *testing.T) {
	n, l, peer := connected(t)
	n.send(weft.Op{Peer: peer, Flags: weft.DeliveryComplete})
	l.want(frame{}.acked())
	l.send(frame{opData: ack.opData, payload: []byte("x")})
	n.reap(0, weft.ErrProtocol)
	l.wantEnd()
}

// acceptedMSG returns a MSG endpoint that has accepted a script.
func acceptedMSG(t *testing.T, caps weft.Caps) (*node, *link) {
	t.Helper()
	at, requests := listenMSG(t, msgInfo(t))
	l, info := newScript(t).dial(at), msgInfo(t)
	l.write(control(little, request, nil))
	info.Caps = caps
	n := openMSG(t, info)
	expect.OK(t, n.Accept(wantEvent(t, requests, weft.EventRequest, "").Request, nil))
	wantEvent(t, n.events, weft.EventConnected, "")
	l.wantAnswer(accept)
	return n, l
}

func TestTaggedFrameEndsUntaggedMSG(t *testing.T) {
	for _, f := range []frame{tagged(1, nil), rts(1, 1, 1)} {
		n, l := acceptedMSG(t, weft.CapMsg)
		l.send(f)
		expect.Error(t, wantEvent(t, n.events, weft.EventShutdown, "").Err, weft.ErrProtocol)
		l.wantEnd()
	}
}

func TestTaggedSendIsKeptFromMSGPeer(t *testing.T) {
	n, l := acceptedMSG(t, weft.CapMsg|weft.CapTagged|weft.CapRMA)
	expect.Error(t, n.Send(expect.Context(t), weft.AnyPeer, 1, nil), weft.ErrNotSupported)
	l.sync()
}

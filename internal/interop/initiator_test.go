package interop

import (
	"errors"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// scripted is the region that a script claims to have.
var scripted = weft.RemoteRegion{Key: 0x8877665544332211, Addr: 0x7f0000001000}

// read posts a read of size bytes of scripted. It returns the buffer, and the frame that Weft has to send.
func (n *node) read(peer weft.Peer, context uint64, size int) ([]byte, frame) {
	n.t.Helper()
	buf, segment := make([]byte, size), scripted.Slice(int(context), size)
	expect.OK(n.t, n.PostRead(&weft.Op{Peer: peer, Buf: buf, Context: context}, segment))
	return buf, readOf(segment)
}

// write is like read. Its frame always asks for an ack.
func (n *node) write(op weft.Op) frame {
	n.t.Helper()
	segment := scripted.Slice(int(op.Context), len(op.Buf))
	expect.OK(n.t, n.PostWrite(&op, segment))
	return writeOf(op.Buf, segment).acked()
}

// wantHungUp checks the error of an access that C has refused. If C has left
// bytes unread, its close is a reset.
func wantHungUp(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, weft.ErrConnReset) {
		expect.Error(t, err, weft.ErrShutdown)
	}
}

func TestResponsesAndAcksEachCompleteInOrder(t *testing.T) {
	n, l, peer := connected(t)
	first, read1 := n.read(peer, 1, 3)
	write2 := n.write(weft.Op{Peer: peer, Context: 2, Buf: []byte("two"), Data: 7, Flags: weft.RemoteData})
	n.send(weft.Op{Peer: peer, Context: 3, Flags: weft.DeliveryComplete})
	second, read4 := n.read(peer, 4, 1<<20+1)
	write5 := n.write(weft.Op{Peer: peer, Context: 5, Buf: pattern(5, 1<<20+1)})
	l.want(read1, write2.withData(7), frame{}.acked(), read4, write5)
	for _, step := range []struct {
		answer  frame
		context uint64
	}{{ack, 2}, {response([]byte("one")), 1}, {response(pattern(4, len(second))), 4}, {ack, 3}, {ack, 5}} {
		l.sync()
		n.wantNoCompletion()
		l.send(step.answer)
		n.reap(step.context, nil)
	}
	wantBytes(t, first, []byte("one"))
	wantBytes(t, second, pattern(4, len(second)))
}

// C answers a read from the region at some later time, when a write may have changed it.
func TestWriteIsHeldBehindReadsIfAsked(t *testing.T) {
	for name, test := range map[string]struct {
		order weft.Order
		flags weft.Flags
	}{"order": {order: weft.OrderWAR}, "fence": {flags: weft.Fence}} {
		t.Run(name, func(t *testing.T) {
			n, s := openRDMWith(t, weft.Info{Tx: weft.TxAttr{MsgOrder: test.order}}, weft.Config{Linger: -1}), newScript(t)
			peer, l := n.insert(s.at), s.connect(n)
			_, read1 := n.read(peer, 1, 1)
			_, read2 := n.read(peer, 2, 1)
			write := n.write(weft.Op{Peer: peer, Context: 3, Buf: []byte("x"), Flags: test.flags})
			l.want(read1, read2)
			for context := range uint64(2) {
				l.sync()
				l.send(response([]byte("r")))
				n.reap(context+1, nil)
			}
			l.want(write)
		})
	}
}

func TestHangUpFailsAccesses(t *testing.T) {
	n, s := openRDM(t), newScript(t)
	peer, l := n.insert(s.at), s.connect(n)
	write := n.write(weft.Op{Peer: peer, Context: 1, Buf: []byte("bad key"), Flags: weft.Inject | weft.Silent})
	buf, read := n.read(peer, 2, 4)
	l.want(write, read)
	expect.OK(t, l.Close()) // which is all that C has to say of a bad key
	wantCommitted(t, n.reap(1, weft.ErrShutdown).Err, true)
	n.reap(2, weft.ErrShutdown)
	wantBytes(t, buf, make([]byte, 4))

	// The next connection's first response is for its own first read.
	buf, read = n.read(peer, 3, 4)
	l = s.answer()
	l.want(read)
	l.send(response([]byte("anew")))
	n.reap(3, nil)
	wantBytes(t, buf, []byte("anew"))
}

func TestCanceledReadKeepsItsPlace(t *testing.T) {
	n, l, peer := connected(t)
	canceled, read1 := n.read(peer, 1, 100000)
	l.want(read1)
	expect.OK(t, n.Cancel(1))
	n.reap(1, weft.ErrCanceled)

	next, read2 := n.read(peer, 2, len(canceled))
	l.want(read2)
	l.send(response(pattern(1, len(canceled))))
	l.sync()
	n.wantNoCompletion()
	l.send(response(pattern(2, len(next))))
	n.reap(2, nil)
	wantBytes(t, canceled, make([]byte, len(canceled)))
	wantBytes(t, next, pattern(2, len(next)))
}

func TestResponseOfAnotherLengthEndsConnection(t *testing.T) {
	for _, size := range []int{0, 7, 9} {
		n, l, peer := connected(t)
		buf, read := n.read(peer, 1, 8)
		l.want(read)
		l.send(response(pattern(1, size)))
		n.reap(1, weft.ErrProtocol)
		l.wantEnd()
		wantBytes(t, buf, make([]byte, 8))
	}
}

func TestResponseCutShortFailsTheRead(t *testing.T) {
	n, l, peer := connected(t)
	_, read := n.read(peer, 1, 1000)
	l.want(read)
	l.write(response(pattern(1, 1000)).bytes(little, 0)[:500])
	expect.OK(t, l.Close())
	n.reap(1, weft.ErrShutdown)
}

func TestAtomicsAreKeptFromPeer(t *testing.T) {
	n, s := openRDM(t), newScript(t)
	peer, one, old := n.insert(s.at), []uint64{1}, []uint64{7}
	updates := []weft.Update{
		weft.NewUpdate(weft.AtomicSum, one, nil, nil),
		weft.NewUpdate(weft.AtomicRead, nil, nil, old),
		weft.NewUpdate(weft.AtomicCSwap, one, one, old),
	}
	// Before the handshake, Weft cannot know what the peer is.
	expect.OK(t, n.PostAtomic(&weft.Op{Peer: peer, Context: 1}, updates[0], scripted.Slice(0, 8)))
	l := s.answer()
	wantCommitted(t, n.reap(1, weft.ErrNotSupported).Err, false)
	for _, u := range updates {
		err := n.Atomic(expect.Context(t), peer, scripted, 0, u)
		expect.Error(t, err, weft.ErrNotSupported)
		wantCommitted(t, err, false)
	}
	if l.exchange(n, peer); !slices.Equal(old, []uint64{7}) {
		t.Errorf("the old values have become %v", old)
	}
}

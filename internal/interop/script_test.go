package interop

import (
	"errors"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// A script is an endpoint of C libfabric, as the test plays it.
type script struct {
	t        *testing.T
	listener *net.TCPListener
	at       netip.AddrPort
	order    byteOrder
	card     card // sent in requests
}

func newScript(t *testing.T) *script {
	t.Helper()
	l := closing(t, expect.Value(net.ListenTCP("tcp", net.TCPAddrFromAddrPort(anyPort(loopback))))(t))
	at := netip.MustParseAddrPort(l.Addr().String())
	return &script{t, l, at, little, card{version: 1, port: at.Port(), pid: 4242}}
}

// A link is one of a script's connections.
type link struct {
	*net.TCPConn
	t        *testing.T
	order    byteOrder
	sequence byte // of Weft's next frame
}

func (s *script) newLink(conn *net.TCPConn) *link {
	s.t.Helper()
	expect.OK(s.t, closing(s.t, conn).SetDeadline(time.Now().Add(expect.Patience)))
	return &link{TCPConn: conn, t: s.t, order: s.order}
}

func (s *script) dial(to netip.AddrPort) *link {
	s.t.Helper()
	return s.newLink(expect.Value(net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(to)))(s.t))
}

// request dials n and leaves the answer unread.
func (s *script) request(n *node) *link {
	s.t.Helper()
	l := s.dial(n.at())
	l.write(control(s.order, request, s.card.bytes()))
	return l
}

// connect dials n, which must accept.
func (s *script) connect(n *node) *link {
	s.t.Helper()
	l := s.request(n)
	l.wantAnswer(accept)
	return l
}

// called takes Weft's next dial, and returns the private data of its request.
func (s *script) called() (*link, []byte) {
	s.t.Helper()
	expect.OK(s.t, s.listener.SetDeadline(time.Now().Add(expect.Patience)))
	l := s.newLink(expect.Value(s.listener.AcceptTCP())(s.t))
	head := l.read(32)
	private := l.read(int(big.Uint16(head[2:])))
	clear(head[4:24]) // C does not look at these
	wantBytes(s.t, head, control(little, request, private)[:32])
	return l, private
}

// acceptance returns the answer to an RDM request.
func (s *script) acceptance(private []byte) []byte {
	return control(s.order, accept, card{version: 0x81, port: parseCard(private).port, pid: s.card.pid}.bytes())
}

// answer accepts Weft's next dial.
func (s *script) answer() *link {
	s.t.Helper()
	l, private := s.called()
	l.write(s.acceptance(private))
	return l
}

// connected returns a node, and the link and handle of a script that has dialed it.
func connected(t *testing.T) (*node, *link, weft.Peer) {
	t.Helper()
	n, s := openRDM(t), newScript(t)
	peer := n.insert(s.at)
	return n, s.connect(n), peer
}

func (l *link) write(b []byte) {
	l.t.Helper()
	expect.Value(l.Write(b))(l.t)
}

// writeSplit gives Weft time to read the first part alone. Nothing depends on it doing so.
func (l *link) writeSplit(b []byte, at int) {
	l.t.Helper()
	l.write(b[:at])
	time.Sleep(time.Millisecond)
	l.write(b[at:])
}

func (l *link) read(n int) []byte {
	l.t.Helper()
	b := make([]byte, n)
	expect.Value(io.ReadFull(l, b))(l.t)
	return b
}

// wantAnswer reads a control message with nothing of Weft's in it, and returns its private data.
func (l *link) wantAnswer(typ byte) []byte {
	l.t.Helper()
	head := l.read(32)
	private := l.read(int(big.Uint16(head[2:])))
	wantBytes(l.t, head, control(little, typ, private)[:32])
	return private
}

// send writes the frames at once, with the stale sequence byte of a release build.
func (l *link) send(frames ...frame) {
	l.t.Helper()
	var b []byte
	for _, f := range frames {
		b = append(b, f.bytes(l.order, 0x5a)...)
	}
	l.write(b)
}

// want reads exactly these frames, numbered as a debug build demands.
func (l *link) want(frames ...frame) {
	l.t.Helper()
	for _, f := range frames {
		l.wantStart(f, math.MaxInt)
	}
}

// wantStart reads at most n bytes of f, and returns those that have to follow.
func (l *link) wantStart(f frame, n int) []byte {
	l.t.Helper()
	b := f.bytes(l.order, l.sequence)
	l.sequence++
	n = min(n, len(b))
	wantBytes(l.t, l.read(n), b[:n])
	return b[n:]
}

// sync shows that Weft has handled all that was sent, and has had nothing more to say.
func (l *link) sync() {
	l.t.Helper()
	l.send(heartbeat)
	l.want(pulse)
}

// wantEnd reads the end of the stream, in good order or by a reset.
func (l *link) wantEnd() {
	l.t.Helper()
	if n, err := l.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		l.t.Fatalf("the connection goes on: read %d bytes, %v", n, err)
	}
}

// exchange passes a message each way between n and the script that it knows as peer.
func (l *link) exchange(n *node, peer weft.Peer) {
	l.t.Helper()
	const tag = 0x0102030405060708
	l.send(tagged(tag, []byte("ping")))
	if from := n.wantMessage(tag, []byte("ping")).From; from != peer {
		l.t.Fatalf("the message is from peer %#x, want %#x", from, peer)
	}
	ctx := expect.Context(l.t)
	sent := start(func() error { return n.Send(ctx, peer, tag, []byte("pong")) })
	l.take(tagged(tag, []byte("pong")))
	expect.OK(l.t, <-sent)
}

// take reads the only message of a write, and acknowledges it.
func (l *link) take(f frame) {
	l.t.Helper()
	l.want(f.acked())
	l.send(ack)
}

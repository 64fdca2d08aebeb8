package interop

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	loopback  = "127.0.0.1"
	readWrite = weft.RemoteRead | weft.RemoteWrite
)

// A node is the Weft side of a test.
type node struct {
	*weft.Endpoint
	t      *testing.T
	events *weft.EventQueue // MSG only
}

func address(t *testing.T, at netip.AddrPort) weft.Address {
	t.Helper()
	return expect.Value(weft.ParseAddress("tcp://" + at.String()))(t)
}

func anyPort(host string) netip.AddrPort { return netip.AddrPortFrom(netip.MustParseAddr(host), 0) }

func addrPort(addr weft.Address) netip.AddrPort {
	at, _ := addr.AddrPort()
	return at
}

// closing closes object when the test ends. By then its peer may be gone, or
// the test may have closed it, so the result says nothing.
func closing[T io.Closer](t *testing.T, object T) T {
	t.Cleanup(func() { _ = object.Close() })
	return object
}

func openRDM(t *testing.T) *node {
	t.Helper()
	return openRDMWith(t, weft.Info{}, weft.Config{Linger: -1})
}

func openRDMWith(t *testing.T, info weft.Info, cfg weft.Config) *node {
	t.Helper()
	if info.Src == (weft.Address{}) {
		info.Src = address(t, anyPort(loopback))
	}
	return &node{Endpoint: closing(t, expect.Value(weft.OpenEndpoint(info, &cfg))(t)), t: t}
}

func msgInfo(t *testing.T) weft.Info {
	t.Helper()
	return weft.Info{Src: address(t, anyPort(loopback)), Endpoint: weft.EndpointAttr{Type: weft.MSG}}
}

func openMSG(t *testing.T, info weft.Info) *node {
	t.Helper()
	domain := closing(t, expect.Value(weft.OpenDomain(info))(t))
	cq := closing(t, expect.Value(domain.NewCompletionQueue())(t))
	n := &node{t: t, events: closing(t, weft.NewEventQueue())}
	n.Endpoint = closing(t, expect.Value(domain.NewEndpoint(info, &weft.Config{Linger: -1}))(t))
	expect.OK(t, errors.Join(n.BindCompletionQueue(cq, weft.Send|weft.Recv), n.BindEventQueue(n.events)))
	return n
}

// listenMSG returns where a passive endpoint listens, and its events.
func listenMSG(t *testing.T, info weft.Info) (netip.AddrPort, *weft.EventQueue) {
	t.Helper()
	events := closing(t, weft.NewEventQueue())
	p := closing(t, expect.Value(weft.NewPassiveEndpoint(info, nil))(t))
	expect.OK(t, errors.Join(p.BindEventQueue(events), p.Listen()))
	return addrPort(p.Addr()), events
}

func wantEvent(t *testing.T, q *weft.EventQueue, kind weft.EventKind, data string) weft.Event {
	t.Helper()
	event := expect.Value(q.Wait(expect.Context(t)))(t)
	if event.Kind != kind || string(event.Data) != data {
		t.Fatalf("got a %v event with %q (%v), want %v with %q", event.Kind, event.Data, event.Err, kind, data)
	}
	return event
}

func (n *node) at() netip.AddrPort { return addrPort(n.Addr()) }

func (n *node) insert(at netip.AddrPort) weft.Peer {
	n.t.Helper()
	return expect.Value(n.AddressVector().Insert(address(n.t, at)))(n.t)
}

func (n *node) send(op weft.Op) {
	n.t.Helper()
	expect.OK(n.t, n.PostSend(&op))
}

func (n *node) post(op weft.Op) {
	n.t.Helper()
	expect.OK(n.t, n.PostRecv(&op))
}

// register opens mem to peers until the test ends.
func (n *node) register(mem []byte, rights weft.Flags, opts *weft.RegionOptions) *weft.Region {
	n.t.Helper()
	return closing(n.t, expect.Value(n.Domain().Register(mem, rights, opts))(n.t))
}

// reap waits for the next completion, which must have the given context and outcome.
func (n *node) reap(context uint64, want error) weft.Completion {
	n.t.Helper()
	var c [1]weft.Completion
	expect.Value(n.CompletionQueue().Wait(expect.Context(n.t), c[:]))(n.t)
	if c[0].Context != context || !errors.Is(c[0].Err, want) {
		n.t.Fatalf("operation %d ended with %v, want %d with %v", c[0].Context, c[0].Err, context, want)
	}
	return c[0]
}

// wantWritten reaps the completion of a peer's write that brought data.
func (n *node) wantWritten(from weft.Peer, data uint64, size int) {
	n.t.Helper()
	c := n.reap(0, nil)
	if c.Flags != weft.RMA|weft.RemoteWrite|weft.RemoteData || c.Data != data || c.Len != size || from != weft.AnyPeer && c.From != from {
		n.t.Fatalf("got %+v, want a write of %d bytes with data %#x from %#x", c, size, data, from)
	}
}

func (n *node) wantNoCompletion() {
	n.t.Helper()
	if c := make([]weft.Completion, 1); n.CompletionQueue().Poll(c) != 0 {
		n.t.Fatalf("operation %d has ended, with %v", c[0].Context, c[0].Err)
	}
}

// wantMessage receives the message with the given tag, which must hold body.
func (n *node) wantMessage(tag uint64, body []byte) weft.Message {
	n.t.Helper()
	msg := expect.Value(n.Recv(expect.Context(n.t), weft.AnyPeer, tag, make([]byte, len(body)+1)))(n.t)
	wantBytes(n.t, msg.Buf, body)
	return msg
}

// has reports whether a message with the given tag is waiting.
func (n *node) has(tag uint64) bool {
	n.t.Helper()
	_, err := n.RecvOp(expect.Context(n.t), &weft.Op{Tag: tag, Flags: weft.Tagged | weft.Peek})
	if err != nil {
		expect.Error(n.t, err, weft.ErrNoMessage)
	}
	return err == nil
}

func (n *node) await(tag uint64) {
	n.t.Helper()
	expect.Eventually(n.t, "the message waits", func() bool { return n.has(tag) })
}

func wantBytes(t *testing.T, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("got %d bytes %.64x, want %d bytes %.64x", len(got), got, len(want), want)
	}
}

func committed(t *testing.T, err error) bool {
	t.Helper()
	e, ok := errors.AsType[*weft.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *weft.Error", err)
	}
	return e.Committed
}

func wantCommitted(t *testing.T, err error, want bool) {
	t.Helper()
	if committed(t, err) != want {
		t.Fatalf("%v: Committed is not %v", err, want)
	}
}

// pattern returns the bytes that testdata/peer.c sends and expects.
func pattern(seed uint64, size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte((uint32(seed) + uint32(i)) * 2654435761 >> 24)
	}
	return b
}

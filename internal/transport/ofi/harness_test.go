//go:build linux && (amd64 || arm64) && !portable

package ofi

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/libfabric/dl"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
)

func init() { Install(dl.Load) }

// A world is transports that one goroutine drives.
type world struct {
	t      *testing.T
	hosts  []*Transport
	counts transport.Counts // makes all dials those of one endpoint
}

func (w *world) host() *Transport {
	l := expect.Value(loop.New(nil))(w.t)
	t := newTransport(expect.Value(Default())(w.t), l)
	w.hosts = append(w.hosts, t)
	w.t.Cleanup(func() {
		t.Close()
		l.Close()
	})
	return t
}

func (w *world) until(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(expect.Patience); !done(); {
		if time.Now().After(deadline) {
			w.t.Fatal("still waiting until", what)
		}
		for _, t := range w.hosts {
			t.Poll()
			t.loop.Poll()
			t.loop.RunTimers()
		}
	}
}

// An end is a connection and its handler.
type end struct {
	transport.Conn
	got      []byte
	writable bool
	err      error
}

func (e *end) Receive(b []byte) { e.got = append(e.got, b...) }
func (*end) Window() []byte     { return nil }
func (*end) Filled(int)         {}
func (e *end) Writable()        { e.writable = true }
func (e *end) Closed(err error) { e.err = err }

func (e *end) inner() *conn {
	if d, ok := e.Conn.(device); ok {
		return d.conn
	}
	return e.Conn.(*conn)
}

// listen returns a name, and the end of the first caller.
func (w *world) listen(t *Transport) (string, *end) {
	l, e := expect.Value(t.Bind("127.0.0.1:0", &transport.Config{Trusts: true}))(w.t), new(end)
	w.t.Cleanup(l.Close)
	expect.OK(w.t, l.Listen(func(c transport.Conn) transport.Handler {
		e.Conn = c
		w.t.Cleanup(c.Close)
		return e
	}))
	return l.Name(), e
}

func (w *world) dial(t *Transport, name string) *end {
	e := new(end)
	e.Conn = expect.Value(t.Dial(name, "", &transport.Config{Shared: true, Counts: &w.counts, Trusts: true}, e))(w.t)
	w.t.Cleanup(e.Close)
	return e
}

func (w *world) connect(from, to *Transport) (dialer, accepted *end) {
	name, accepted := w.listen(to)
	dialer = w.dial(from, name)
	w.until("the dial ends", func() bool { return dialer.writable || dialer.err != nil })
	expect.OK(w.t, dialer.err)
	return dialer, accepted
}

func pair(t *testing.T) (w *world, dialer, accepted *end) {
	w = &world{t: t}
	dialer, accepted = w.connect(w.host(), w.host())
	return w, dialer, accepted
}

// echo checks that a connection works both ways.
func (w *world) echo(a, b *end) {
	w.t.Helper()
	for _, way := range [][2]*end{{a, b}, {b, a}} {
		way[1].got = nil
		w.until("a write is taken", func() bool { return way[0].Write([]byte("!"), nil) == 1 })
		w.until("it has come", func() bool { return string(way[1].got) == "!" })
	}
}

func pattern(seed byte, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b
}

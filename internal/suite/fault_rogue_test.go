//go:build unix

package suite

import (
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A faultRogue is a peer with no engine, which sends whatever it is told to.
type faultRogue struct {
	t         *testing.T
	loop      *loop.Loop
	transport transport.Transport
	conn      transport.Conn
	got       []byte
	ended     bool
}

func (r *faultRogue) Receive(b []byte) { r.got = append(r.got, b...) }
func (r *faultRogue) Closed(error)     { r.hangUp() }
func (*faultRogue) Window() []byte     { return nil }
func (*faultRogue) Filled(int)         {}
func (*faultRogue) Writable()          {}

func (f fabric) rogue(t *testing.T) *faultRogue {
	r := &faultRogue{t: t, loop: must(loop.New(nil))(t)}
	r.transport = f.bare(r.loop)
	t.Cleanup(func() {
		r.hangUp()
		r.transport.Close()
		r.loop.Close()
	})
	return r
}

func faultBareName(addr string) string {
	_, name, _ := strings.Cut(addr, "://")
	return name
}

func (r *faultRogue) dial(addr weft.Address) *faultRogue {
	r.conn = must(r.transport.Dial(faultBareName(addr.String()), "", new(transport.Config), r))(r.t)
	return r
}

// listen takes one caller, at the address that it returns.
func (r *faultRogue) listen(f fabric) weft.Address {
	l := must(r.transport.Bind(faultBareName(f.address), new(transport.Config)))(r.t)
	r.t.Cleanup(l.Close)
	check(r.t, l.Listen(func(c transport.Conn) transport.Handler {
		r.conn = c
		return r
	}))
	return parse(r.t, parse(r.t, f.address).Provider()+"://"+l.Name())
}

func (r *faultRogue) hangUp() {
	if r.conn != nil && !r.ended {
		r.ended = true
		r.conn.Close()
	}
}

func (r *faultRogue) until(what string, done func() bool) {
	r.t.Helper()
	eventually(r.t, what, func() bool {
		r.transport.Poll()
		r.loop.Poll()
		r.loop.RunTimers()
		return done()
	})
}

// write sends b, or as much as the other side stays for.
func (r *faultRogue) write(b []byte) {
	r.t.Helper()
	r.until("the rogue's bytes have left", func() bool {
		if !r.ended {
			b = b[r.conn.Write(b, nil):]
		}
		return r.ended || len(b) == 0
	})
}

func (r *faultRogue) awaitEnd() {
	r.t.Helper()
	r.until("the rogue is hung up on", func() bool { return r.ended })
}

// faultRead returns the next hello or header that comes to r.
func faultRead[T wire.Hello | wire.Frame](r *faultRogue, parse func(*T, []byte) (int, error)) (value T) {
	r.t.Helper()
	r.until("the rogue has been written to", func() bool {
		n := must(parse(&value, r.got))(r.t)
		r.got = r.got[n:]
		return n > 0
	})
	return value
}

// faultRequest returns a request of kind k. With the lowest id, it needs no Confirm.
func faultRequest(k kind) []byte {
	h := &wire.Hello{Step: wire.Request, Version: wire.Version, RDM: k.typ == weft.RDM, ID: 1, Services: ^wire.Services(0)}
	if h.RDM {
		h.Private = (&wire.Card{Version: wire.CardRendezvous, Port: 1, PID: 1, Nonce: 1, Name: "127.0.0.1:1"}).Bytes()
	}
	return wire.AppendHello(nil, h)
}

// faultMeetRogue returns a node whose peer is a rogue that has behaved so far.
func faultMeetRogue(t *testing.T, k kind, server faultServer) (*node, *faultRogue) {
	r := k.rogue(t).dial(server.addr)
	r.write(faultRequest(k))
	n := server.accept()
	wantEqual(t, "the answer", faultRead(r, wire.ParseHello).Step, wire.Accept)
	r.write(wire.Append(nil, &wire.Frame{Kind: wire.Message, Flags: wire.Tagged, Tag: faultGreeting}))
	n.peer = n.expect(t, faultGreeting, nil).From
	return n, r
}

package udp

import (
	"encoding/binary"
	"net"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/wire"
)

func TestCallerGetsNothingUntilItShowsItsToken(t *testing.T) {
	r := newRig(t)
	p, other := r.puppet(), r.puppet()
	token := p.ask(callPacket(2, 0), wire.PacketRetry).Token
	for i := range uint64(20) {
		p.ask(callPacket(2, token+1+i), wire.PacketRetry)
		p.ask(callPacket(4+2*i, token), wire.PacketRetry)
	}
	other.ask(callPacket(2, token), wire.PacketRetry)
	p.ask(wire.Packet{Kind: wire.PacketData, ID: 2, Number: 1}, wire.PacketReset)
	p.ask(wire.Packet{Kind: wire.PacketAck, ID: 2}, wire.PacketReset)
	if s := r.listener.s; len(r.accepted)+len(s.conns)+len(s.moved)+len(r.listener.calls) > 0 || !r.loop.NextTimer().IsZero() {
		t.Fatalf("the listener has kept something: %+v", s)
	}
	if p.ask(callPacket(2, token), wire.PacketWelcome); len(r.accepted) != 1 {
		t.Fatalf("%d connections, want 1", len(r.accepted))
	}
}

func TestStraysAreCountedAndDisturbNothing(t *testing.T) {
	r := newRig(t)
	dialer, accepted := r.connect("127.0.0.1")
	p, before := r.puppet(), r.strays()
	strays := [][]byte{
		nil,
		[]byte("not a packet of this protocol"),
		make([]byte, 9000),
		wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketCall}),
		wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketRetry, ID: 1}),
		wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketReset, ID: 1}),
		// These have the connection's id, but not its address.
		wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketReset, ID: accepted.id}),
		append(wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketData, ID: accepted.id, Number: 1}), "wrong"...),
	}
	for _, b := range strays {
		p.say(b)
	}
	p.ask(callPacket(2, 0), wire.PacketRetry) // and so none of them was answered
	if got := r.strays() - before; got != uint64(len(strays)) || len(accepted.got) > 0 {
		t.Errorf("%d strays of %d, and %q received", got, len(strays), accepted.got)
	}
	r.transfer(dialer, accepted, 100_000)
}

// FuzzMux gives a mux packets from the peer of a connection that has bytes
// in flight. Each is its length in one byte, and then itself.
func FuzzMux(f *testing.F) {
	script := func(packets ...wire.Packet) (b []byte) {
		for _, p := range packets {
			packet := append(wire.AppendPacket(nil, &p), p.Payload...)
			b = append(append(b, byte(len(packet))), packet...)
		}
		return b
	}
	data := func(number uint32, offset uint64, flags wire.PacketFlags) wire.Packet {
		return wire.Packet{Kind: wire.PacketData, Flags: flags, Number: number, Offset: offset, Payload: []byte("12345678")}
	}
	f.Add(script(data(3, 16, wire.PacketLast), data(2, 6, 0), data(1, 0, 0), data(4, 8, 0)))
	f.Add(script(data(1, 1<<40, 0), data(2, 100, 0), wire.Packet{Kind: wire.PacketReset}, data(3, 0, 0)))
	f.Add(script(wire.Packet{Kind: wire.PacketAck, Acked: 10, Latest: 4, Ranges: []wire.Range{{Start: 2000, End: 3000}}}, wire.Packet{Kind: wire.PacketAck, Acked: 1 << 30}))
	f.Add(script(callPacket(2, 0), callPacket(6, 1), wire.Packet{Kind: wire.PacketWelcome, Token: 1, Terms: callPacket(0, 0).Terms}))
	f.Fuzz(func(t *testing.T, b []byte) {
		r := newRig(t)
		l, from := r.listener, path{peer: r.puppet().LocalAddr().(*net.UDPAddr).AddrPort()}
		hello := callPacket(2, l.token(call{from.peer, 2}, r.now()/tokenLife))
		l.called(&hello, from)
		e, given := r.accepted[0], len(b)
		e.Write(nil, make([]byte, 20_000))
		for len(b) > 0 {
			n := min(int(b[0]), len(b)-1)
			packet := slices.Clone(b[1:][:n])
			if id, ok := wire.PacketID(packet); ok && id == 0 {
				binary.LittleEndian.PutUint64(packet[8:], e.id)
			}
			l.s.handle(burst{b: packet}, from)
			l.s.read()
			b = b[1+n:]
		}
		if len(e.got) > given || len(r.accepted) > 1 {
			t.Fatalf("%d bytes made %d, and %d connections", given, len(e.got), len(r.accepted))
		}
		if e.Close(); r.budget != reorderBudget {
			t.Fatalf("%d bytes of the budget are gone", reorderBudget-r.budget)
		}
	})
}

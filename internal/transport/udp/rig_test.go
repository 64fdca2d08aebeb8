package udp

import (
	"bytes"
	"math/rand/v2"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A rig is a transport with one listener, all of which the test's goroutine drives.
type rig struct {
	*Transport
	tb       testing.TB
	cfg      transport.Config
	listener *listener
	accepted []*end
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	return newRigAt(tb, "127.0.0.1:0", 0)
}

func newRigAt(tb testing.TB, name string, without feature) *rig {
	tb.Helper()
	l := expect.Value(loop.New(nil))(tb)
	r := &rig{Transport: Open(l).(*Transport), tb: tb, cfg: transport.Config{Counts: new(transport.Counts), Shared: true}}
	tb.Cleanup(func() { r.Close(); l.Close() })
	r.without = without
	r.listener = expect.Value(r.Bind(name, &r.cfg))(tb).(*listener)
	expect.OK(tb, r.listener.Listen(func(c transport.Conn) transport.Handler {
		e := &end{conn: c.(*conn)}
		r.accepted = append(r.accepted, e)
		return e
	}))
	return r
}

// until makes progress until done reports true.
func (r *rig) until(what string, done func() bool) {
	r.tb.Helper()
	for deadline := time.Now().Add(expect.Patience); !done(); {
		if time.Now().After(deadline) {
			r.tb.Fatalf("gave up waiting for %s", what)
		}
		if !r.Poll() {
			r.loop.RunTimers()
			time.Sleep(10 * time.Microsecond)
		}
	}
}

// at returns the listener's port at an address.
func (r *rig) at(host string) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr(host), r.listener.s.sock.addr.Port())
}

func (r *rig) strays() uint64 {
	strays, _ := r.cfg.Counts.Load()
	return strays
}

// connect returns both ends of a new connection to the listener.
func (r *rig) connect(host string) (dialer, accepted *end) {
	r.tb.Helper()
	dialer = new(end)
	dialer.conn = expect.Value(r.Dial(r.at(host).String(), "", &r.cfg, dialer))(r.tb).(*conn)
	r.until("the connection", func() bool { return dialer.dial == nil || dialer.err != nil })
	expect.OK(r.tb, dialer.err)
	return dialer, r.accepted[len(r.accepted)-1]
}

func (r *rig) transfer(from, to *end, size int) {
	r.tb.Helper()
	r.transferWith(from, to, size, func() {})
}

// transferWith sends size bytes, and calls midway once half have arrived.
func (r *rig) transferWith(from, to *end, size int, midway func()) {
	r.tb.Helper()
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	rest := data
	to.got = nil
	r.until("the bytes", func() bool {
		if rest = rest[from.Write(nil, rest):]; len(to.got) >= size/2 {
			midway()
			midway = func() {}
		}
		return len(to.got) >= size || from.err != nil || to.err != nil
	})
	if !bytes.Equal(to.got, data) {
		r.tb.Fatalf("%d bytes arrived that are not the %d sent (%v, %v)", len(to.got), size, from.err, to.err)
	}
}

// An end is a connection with a handler that keeps what it is told.
type end struct {
	*conn
	got []byte
	err error
}

func (e *end) Receive(b []byte) { e.got = append(e.got, b...) }
func (e *end) Closed(err error) { e.err = err; e.Close() }
func (*end) Window() []byte     { return nil }
func (*end) Filled(int)         {}
func (*end) Writable()          {}

// A puppet is a plain socket on which a test plays the listener's peer.
type puppet struct {
	*net.UDPConn
	r  *rig
	to netip.AddrPort
}

func (r *rig) puppet() *puppet { return r.puppetBetween("127.0.0.1", "127.0.0.1") }

func (r *rig) puppetBetween(from, to string) *puppet {
	r.tb.Helper()
	conn := expect.Value(net.ListenUDP("udp", &net.UDPAddr{IP: net.ParseIP(from)}))(r.tb)
	r.tb.Cleanup(func() { _ = conn.Close() })
	return &puppet{conn, r, r.at(to)}
}

func (p *puppet) say(b []byte) { expect.Value(p.WriteToUDPAddrPort(b, p.to))(p.r.tb) }

// ask returns the next packet that comes after it has sent one, which must not be longer.
func (p *puppet) ask(question wire.Packet, want wire.PacketKind) (answer wire.Packet) {
	tb, asked, b := p.r.tb, wire.AppendPacket(nil, &question), make([]byte, 1<<16)
	tb.Helper()
	p.say(asked)
	p.r.until("an answer", func() bool {
		expect.OK(tb, p.SetReadDeadline(time.Now().Add(time.Millisecond)))
		n, from, err := p.ReadFromUDPAddrPort(b)
		if err == nil && (n > len(asked) || from != p.to || wire.ParsePacket(&answer, b[:n]) != nil || answer.Kind != want) {
			tb.Fatalf("%x to %v got %x from %v, want kind %x", asked, p.to, b[:n], from, want)
		}
		return err == nil
	})
	return answer
}

func callPacket(nonce, token uint64) wire.Packet {
	return wire.Packet{Kind: wire.PacketCall, ID: nonce, Token: token, Terms: wire.Terms{Packet: 1472, Window: 1 << 20}}
}

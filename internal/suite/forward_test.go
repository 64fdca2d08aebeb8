//go:build unix

package suite

import (
	"cmp"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

// forward has the vacant address from lead to the listener at to, for any number of callers.
func (k kind) forward(t *testing.T, from, to weft.Address) {
	t.Helper()
	if k.path == "udp" {
		newPacketRelayAt(t, from, to)
		return
	}
	source, _ := from.AddrPort()
	target, _ := to.AddrPort()
	l := must(net.ListenTCP("tcp", net.TCPAddrFromAddrPort(source)))(t)
	var (
		accepting, copying sync.WaitGroup
		conns              []*net.TCPConn
	)
	pass := func(dst, src *net.TCPConn) {
		_, _ = io.Copy(dst, src) // either end may be closed first
		_ = dst.CloseWrite()
	}
	accepting.Go(func() {
		for near, err := l.AcceptTCP(); err == nil; near, err = l.AcceptTCP() {
			far, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(target))
			if err != nil {
				_ = near.Close()
				continue
			}
			conns = append(conns, near, far)
			copying.Go(func() { pass(far, near) })
			copying.Go(func() { pass(near, far) })
		}
	})
	t.Cleanup(func() {
		check(t, l.Close())
		accepting.Wait()
		for _, conn := range conns {
			_ = conn.Close()
		}
		copying.Wait()
	})
}

// A passage is one datagram at a packetRelay.
type passage struct {
	packet       []byte
	up           bool         // it comes from the dialer
	onward, back func([]byte) // send to where it is going, and to where it came from
}

// A packetRelay passes datagrams between callers and a listener, and records them.
type packetRelay struct {
	addr weft.Address
	seen record

	mu     sync.Mutex // held while handle runs
	handle func(passage)
}

func passOn(p passage) { p.onward(p.packet) }

func newPacketRelay(t *testing.T, to weft.Address) *packetRelay {
	t.Helper()
	target, _ := to.AddrPort()
	return newPacketRelayAt(t, parse(t, to.Provider()+"://"+netip.AddrPortFrom(target.Addr(), 0).String()), to)
}

func newPacketRelayAt(t *testing.T, at, to weft.Address) *packetRelay {
	t.Helper()
	source, _ := at.AddrPort()
	target, _ := to.AddrPort()
	local := &net.UDPAddr{IP: target.Addr().AsSlice()}
	near := must(net.ListenUDP("udp", net.UDPAddrFromAddrPort(source)))(t)
	r := &packetRelay{addr: parse(t, to.Provider()+"://"+near.LocalAddr().String()), handle: passOn}
	var (
		upward, downward sync.WaitGroup
		fars             = map[netip.AddrPort]*net.UDPConn{} // by caller
		moved            sync.Map                            // connections that have left the listener's port, by their id there
	)
	upward.Go(func() {
		readPackets(near, func(packet []byte, caller netip.AddrPort) {
			far := fars[caller]
			if far == nil {
				opened, err := net.ListenUDP("udp", local)
				if err != nil {
					t.Error(err)
					return
				}
				far, fars[caller] = opened, opened
				downward.Go(func() {
					readPackets(opened, func(packet []byte, from netip.AddrPort) {
						if id, ok := wire.PacketID(packet); ok && from != target {
							moved.Store(id^1, from)
						}
						r.pass(passage{packet, false, packetsTo(near, caller), packetsTo(opened, from)})
					})
				})
			}
			id, _ := wire.PacketID(packet)
			port, _ := moved.Load(id)
			to, _ := port.(netip.AddrPort)
			r.pass(passage{packet, true, packetsTo(far, cmp.Or(to, target)), packetsTo(near, caller)})
		})
	})
	t.Cleanup(func() {
		check(t, near.Close())
		upward.Wait()
		for _, far := range fars {
			_ = far.Close()
		}
		downward.Wait()
	})
	return r
}

func (r *packetRelay) pass(p passage) {
	_, _ = r.seen.Write(p.packet) // never fails
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handle(p)
}

// meddle has handle decide what becomes of each datagram from now on.
func (r *packetRelay) meddle(handle func(passage)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handle = handle
}

// readPackets hands take a copy of each datagram, until conn is closed.
func readPackets(conn *net.UDPConn, take func(packet []byte, from netip.AddrPort)) {
	_ = conn.SetReadBuffer(4 << 20) // less only means more loss
	buf := make([]byte, 1<<16)
	for n, from, err := conn.ReadFromUDPAddrPort(buf); err == nil; n, from, err = conn.ReadFromUDPAddrPort(buf) {
		take(slices.Clone(buf[:n]), from)
	}
}

func packetsTo(conn *net.UDPConn, to netip.AddrPort) func([]byte) {
	return func(packet []byte) { _, _ = conn.WriteToUDPAddrPort(packet, to) } // a datagram may be lost
}

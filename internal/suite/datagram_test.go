package suite

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

var datagramFabrics = []fabric{
	{name: "udp", address: "udp://127.0.0.1:0"},
	{name: "udp6", address: "udp://[::1]:0", ipv6: true},
	{name: "auto", address: "auto://127.0.0.1:0"},
}

func eachDGRAM(t *testing.T, test func(*testing.T, kind)) {
	t.Helper()
	for _, f := range datagramFabrics {
		f.run(t, func(t *testing.T, f fabric) { test(t, kind{f, weft.DGRAM}) })
	}
}

// A plainSocket is a peer that knows nothing of Weft.
type plainSocket struct {
	*net.UDPConn
	name string
	to   netip.AddrPort
}

// plainSocket returns one beside n, that sends to n.
func (n *node) plainSocket(t testing.TB) plainSocket {
	t.Helper()
	to, _ := n.Addr().AddrPort()
	conn := closing(t, must(net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(to.Addr(), 0))))(t))
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	return plainSocket{conn, conn.LocalAddr().String(), to}
}

// facing returns a node whose peer is a plain socket.
func (k kind) facing(t testing.TB, s setup) (*node, plainSocket) {
	t.Helper()
	n := k.open(t, s)
	p := n.plainSocket(t)
	n.peer = must(n.Peer(p.name))(t)
	return n, p
}

func (p plainSocket) send(t testing.TB, b []byte) {
	t.Helper()
	must(p.WriteToUDPAddrPort(b, p.to))(t)
}

func (p plainSocket) expect(t testing.TB, want []byte) {
	t.Helper()
	buf := make([]byte, len(want)+1)
	n, from, err := p.ReadFromUDPAddrPort(buf)
	check(t, err)
	wantBytes(t, buf[:n], want)
	wantEqual(t, "source", from, p.to)
}

func TestDatagramIsTheBarePayload(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		n, p := k.facing(t, setup{})
		longest, total := n.Info().Endpoint.MaxMsgSize, 0
		for _, size := range []int{0, 1, 1472, longest} {
			data, buf := payload(uint64(size), size), make([]byte, size)
			check(t, n.Send(bounded(t), n.peer, 0, data))
			p.expect(t, data)
			n.send(t, weft.Op{Bufs: scatter(data, 16, 1)})
			wantEqual(t, "length", n.succeed(t, 1)[0].Len, size)
			p.expect(t, data)
			copy(buf, data)
			n.send(t, weft.Op{Buf: buf, Flags: weft.Inject | weft.Silent})
			clear(buf)
			p.expect(t, data)

			pieces := scatter(buf, 16, 2)
			n.recv(t, weft.Op{Bufs: pieces})
			p.send(t, data)
			got := n.succeed(t, 1)[0]
			wantEqual(t, "length", got.Len, size)
			wantEqual(t, "source", got.From, n.peer)
			wantEqual(t, "flags", got.Flags, weft.Recv|weft.Untagged)
			wantBytes(t, slices.Concat(pieces...), data)
			total += size
		}
		wantError(t, n.Send(bounded(t), n.peer, 0, make([]byte, longest+1)), weft.ErrMessageSize)
		wantEqual(t, "bytes sent", n.Stats().SentBytes, uint64(3*total))
		wantEqual(t, "bytes received", n.Stats().ReceivedBytes, uint64(total))
	})
}

func TestDatagramsWaitForReceives(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		n, p := k.facing(t, setup{})
		for _, batch := range []int{1, 3, 20} {
			for i := range 60 {
				p.send(t, []byte{byte(i)})
			}
			n.wantQuiet(t)
			for i := 0; i < 60; {
				for range batch {
					n.recv(t, weft.Op{Buf: make([]byte, 1)})
				}
				for _, c := range n.succeed(t, batch) {
					wantBytes(t, c.Buf, []byte{byte(i)})
					i++
				}
			}
		}
	})
}

func TestDatagramIsTruncated(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		n, p := k.facing(t, setup{})
		data := payload(1, 100)
		p.send(t, data)
		p.send(t, []byte("next"))
		n.recv(t, weft.Op{Buf: make([]byte, 30), Context: 1})
		got := n.next(t, 1)
		wantFailure(t, got.Err, weft.ErrTruncated, true)
		wantBytes(t, got.Buf, data[:30])
		wantEqual(t, "overflow", got.Overflow, 70)
		wantBytes(t, must(n.Recv(bounded(t), weft.AnyPeer, 0, data))(t).Buf, []byte("next"))
	})
}

func TestDatagramPrefixStaysOffTheWire(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		plain := k.open(t, setup{}).Info().Endpoint
		wantEqual(t, "a prefix that was not offered", plain.MsgPrefixSize, 0)
		n, p := k.facing(t, setup{info: weft.Info{Mode: weft.ModeMsgPrefix}})
		prefix := n.Info().Endpoint.MsgPrefixSize
		wantEqual(t, "prefix", prefix, 8)
		wantEqual(t, "the longest message", n.Info().Endpoint.MaxMsgSize, plain.MaxMsgSize)
		for _, size := range []int{0, 5, plain.MaxMsgSize} {
			data, buf := payload(1, prefix+size), make([]byte, prefix+size)
			n.send(t, weft.Op{Bufs: [][]byte{data[:3], data[3:]}, Flags: weft.Inject})
			n.succeed(t, 1)
			p.expect(t, data[prefix:])
			p.send(t, data[prefix:])
			wantEqual(t, "length", must(n.Recv(bounded(t), weft.AnyPeer, 0, buf))(t).Len, prefix+size)
			wantBytes(t, buf, append(make([]byte, prefix), data[prefix:]...))
		}
		wantError(t, n.Send(bounded(t), n.peer, 0, make([]byte, prefix-1)), weft.ErrInvalid)
		p.send(t, []byte("long"))
		wantError(t, errorOf(n.Recv(bounded(t), weft.AnyPeer, 0, make([]byte, prefix+3))), weft.ErrTruncated)
	})
}

func TestDatagramReceiveIsCanceled(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		n, p := k.facing(t, k.fixed(t))
		buf := make([]byte, 4)
		n.recv(t, weft.Op{Buf: buf, Context: 1})
		check(t, n.Cancel(1))
		wantFailure(t, n.next(t, 1).Err, weft.ErrCanceled, false)
		wantError(t, errorOf(n.Recv(cancelOnWait(t), weft.AnyPeer, 0, buf)), context.Canceled)
		p.send(t, []byte("kept"))
		wantBytes(t, must(n.Recv(bounded(t), weft.AnyPeer, 0, make([]byte, 4)))(t).Buf, []byte("kept"))
		wantBytes(t, buf, make([]byte, 4))

		n.recv(t, weft.Op{Context: 2})
		waiting := make(chan struct{})
		ctx := onWait(t, func() { close(waiting) })
		blocked := inBackground(func() error { return errorOf(n.Recv(ctx, weft.AnyPeer, 0, nil)) })
		<-waiting
		addr := n.Addr()
		check(t, n.Close())
		wantFailure(t, n.next(t, 2).Err, weft.ErrCanceled, false)
		wantError(t, blocked(), weft.ErrCanceled)
		wantEqual(t, "the address, used again", k.open(t, setup{info: weft.Info{Src: addr}}).Addr(), addr)
	})
}

func TestDatagramToNobodyDisturbsNothing(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		n, p := k.facing(t, setup{})
		gone := k.open(t, setup{})
		nobody := n.meet(t, gone)
		check(t, gone.Close())
		for range 3 {
			check(t, n.Send(bounded(t), nobody, 0, nil))
		}
		otherFamily := must(n.Peer(map[bool]string{true: "127.0.0.1:9", false: "[::1]:9"}[k.ipv6]))(t)
		wantFailure(t, n.Send(bounded(t), otherFamily, 0, nil), weft.ErrUnreachable, false)
		check(t, n.Send(bounded(t), n.peer, 0, []byte("still")))
		p.expect(t, []byte("still"))
	})
}

func TestDatagramEndpointRefusesWhatItLacks(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		n, _ := k.facing(t, setup{})
		ctx := bounded(t)
		for _, flags := range []weft.Flags{weft.Tagged, weft.RemoteData, weft.DeliveryComplete, weft.Fence} {
			wantError(t, n.PostSend(&weft.Op{Peer: n.peer, Flags: flags}), weft.ErrNoSys)
		}
		for _, flags := range []weft.Flags{weft.Tagged, weft.MultiRecv, weft.Peek, weft.Peek | weft.Claim} {
			wantError(t, n.PostRecv(&weft.Op{Buf: make([]byte, small), Flags: flags}), weft.ErrNoSys)
		}
		wantError(t, n.PostRecv(&weft.Op{Peer: n.peer}), weft.ErrNoSys)
		wantError(t, errorOf(n.Probe(ctx, weft.AnyPeer, 0, 0)), weft.ErrNoSys)
		wantError(t, n.Write(ctx, n.peer, weft.RemoteRegion{Key: 1}, 0, nil), weft.ErrNoSys)
		wantError(t, n.Read(ctx, n.peer, weft.RemoteRegion{Key: 1}, 0, nil), weft.ErrNoSys)
		wantError(t, n.Connect(n.Addr(), nil), weft.ErrNoSys)
		wantError(t, n.Send(ctx, n.peer, 1, nil), weft.ErrInvalid)
		wantError(t, errorOf(n.Recv(ctx, weft.AnyPeer, 1, nil)), weft.ErrInvalid)
		wantError(t, errorOf(n.Path(n.peer)), weft.ErrNotConnected)
		n.wantQuiet(t)

		info := k.info(t, setup{})
		wantError(t, errorOf(n.domain.NewScalableEndpoint(info, nil)), weft.ErrInvalid)
		if _, err := weft.NewPassiveEndpoint(info, nil); err == nil {
			t.Error("a passive DGRAM endpoint has opened")
		}
		wantMention(t, errorOf(weft.OpenEndpoint(info, &weft.Config{AuthKey: []byte("key")})), weft.ErrNoSys, "key")
		wantMention(t, errorOf(weft.OpenEndpoint(info, &weft.Config{TLS: new(tls.Config)})), weft.ErrNoSys, "TLS")
		wantMention(t, errorOf(weft.OpenEndpoint(info, &weft.Config{MTU: 575})), weft.ErrInvalid, "576")
		for _, info.Caps = range []weft.Caps{weft.CapTagged, weft.CapRMA, weft.CapAtomic, weft.CapMsg | weft.CapDirectedRecv} {
			wantError(t, errorOf(weft.GetInfo(info)), weft.ErrNoData)
		}
	})
}

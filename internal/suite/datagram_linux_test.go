package suite

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// plugDatagrams gives the test's namespace a link on which nobody else is.
func plugDatagrams(t *testing.T) {
	testenv.IP(t, "link add near type veth peer name far", "link set near up", "link set far up",
		"address add 192.0.2.1/24 dev near", "address add 2001:db8::1/64 dev near nodad")
	testenv.AwaitCarrier(t, "near")
}

func datagramsAt(address string) kind { return kind{fabric{address: address}, weft.DGRAM} }

func TestDatagramSizeFollowsTheMTU(t *testing.T) {
	if testenv.ClearEnv(t); !testenv.InNetNS(t) {
		return
	}
	plugDatagrams(t)
	for _, mtu := range []int{1280, 1500, 9000} {
		testenv.IP(t, fmt.Sprint("link set near mtu ", mtu))
		for address, headers := range map[string]int{"udp://192.0.2.1:0": 28, "auto://192.0.2.1:0": 28, "udp://[2001:db8::1]:0": 48} {
			k := datagramsAt(address)
			hints := k.info(t, setup{})
			info := must(weft.GetInfo(hints))(t)[0]
			wantEqual(t, "offered", info.Endpoint.MaxMsgSize, mtu-headers)
			wantEqual(t, "inject size", info.Tx.InjectSize, mtu-headers)
			hints.Endpoint.MaxMsgSize = mtu - headers + 1
			wantMention(t, errorOf(weft.GetInfo(hints)), weft.ErrNoData, "max_msg_size", fmt.Sprint(mtu-headers))

			n, p := k.facing(t, setup{})
			data := payload(1, mtu-headers+1)
			wantError(t, n.Send(bounded(t), n.peer, 0, data), weft.ErrMessageSize)
			check(t, n.Send(bounded(t), n.peer, 0, data[1:]))
			p.expect(t, data[1:])
			held := k.open(t, setup{info: info, config: weft.Config{MTU: 1400}})
			wantEqual(t, "with Config.MTU", held.Info().Endpoint.MaxMsgSize, min(mtu, 1400)-headers)
		}
	}
}

func TestDatagramWildcardHearsBothFamilies(t *testing.T) {
	if testenv.ClearEnv(t); !testenv.InNetNS(t) {
		return
	}
	plugDatagrams(t)
	n := datagramsAt("udp://:0").open(t, setup{})
	wantEqual(t, "the longest message", n.Info().Endpoint.MaxMsgSize, 1472)
	own, _ := n.Addr().AddrPort()
	for _, host := range []string{"127.0.0.1", "::1", "192.0.2.1"} {
		p := plainSocket{UDPConn: closing(t, must(net.ListenUDP("udp", &net.UDPAddr{IP: net.ParseIP(host)}))(t))}
		p.to = netip.AddrPortFrom(netip.MustParseAddr(host), own.Port())
		check(t, p.SetDeadline(time.Now().Add(patience)))
		peer := must(n.Peer(p.LocalAddr().String()))(t)
		p.send(t, nil)
		wantEqual(t, "source", must(n.Recv(bounded(t), weft.AnyPeer, 0, nil))(t).From, peer)
		check(t, n.Send(bounded(t), peer, 0, []byte(host)))
		p.expect(t, []byte(host))
	}
}

func TestMulticastJoinAndLeave(t *testing.T) {
	if testenv.ClearEnv(t); !testenv.InNetNS(t) {
		return
	}
	plugDatagrams(t)
	s := setup{info: weft.Info{Caps: weft.CapMsg | weft.CapMulticast | weft.CapSource}}
	for _, c := range []struct{ own, group, other string }{
		{"udp://192.0.2.1:0", "udp://239.1.2.3:7000", "udp://239.1.2.4:7010"},
		{"auto://127.0.0.1:0", "auto://239.1.2.3:7001", "auto://239.1.2.4:7011"},
		{"udp://[2001:db8::1]:0", "udp://[ff15::3]:7002", "udp://[ff15::4]:7012"},
		{"udp://[2001:db8::1]:0", "udp://[ff12::3]:7003", "udp://[ff12::4]:7013"},
	} {
		t.Log(c)
		k, group := datagramsAt(c.own), parse(t, c.group)
		sender, a, b := k.open(t, s), k.open(t, s), k.open(t, s)
		all, other := must(sender.Join(group, weft.Send))(t), must(sender.Join(parse(t, c.other), weft.Send))(t)
		inA, inB := must(a.Join(group, 0))(t), must(b.Join(group, weft.Recv))(t)
		must(a.Join(parse(t, c.other), weft.Recv))(t)
		wantError(t, errorOf(a.Join(group, 0)), weft.ErrInvalid)
		say := func(to weft.Peer, text string, hearers ...*node) {
			t.Helper()
			check(t, sender.Send(bounded(t), to, 0, []byte(text)))
			for _, n := range hearers {
				from := n.meet(t, sender)
				got := must(n.Recv(bounded(t), weft.AnyPeer, 0, make([]byte, 16)))(t)
				wantBytes(t, got.Buf, []byte(text))
				wantEqual(t, "source", got.From, from)
			}
		}
		say(other.Peer(), "other", a)
		say(all.Peer(), "both", a, b)
		check(t, inB.Close())
		wantError(t, inB.Close(), weft.ErrBadState)
		wantError(t, b.Send(bounded(t), inB.Peer(), 0, nil), weft.ErrNotConnected)
		say(all.Peer(), "one", a)
		say(sender.meet(t, b), "direct", b)
		must(b.Join(group, weft.Recv))(t)
		say(all.Peer(), "again", a, b)
		say(sender.meet(t, sender), "itself", sender)
		check(t, a.Close())
		wantError(t, inA.Close(), weft.ErrBadState)

		wantError(t, errorOf(b.Join(b.Addr(), 0)), weft.ErrInvalid)
		wantError(t, errorOf(b.Join(group, weft.Write)), weft.ErrInvalid)
		wantError(t, errorOf(k.bind(t, s).Join(group, 0)), weft.ErrBadState)
		wantError(t, errorOf(k.open(t, setup{info: weft.Info{Caps: weft.CapMsg}}).Join(group, 0)), weft.ErrNoSys)
	}
}

func TestDatagramsThatWaitUseNoCPU(t *testing.T) {
	if !testenv.InNetNS(t) { // for a process of its own
		return
	}
	const idle = 500 * time.Millisecond
	k := kind{datagramFabrics[0], weft.DGRAM}
	n, p := k.facing(t, setup{})
	for range 200 { // enough for the socket to be read without epoll
		p.send(t, nil)
		must(n.Recv(bounded(t), weft.AnyPeer, 0, nil))(t)
	}
	p.send(t, []byte("waits"))
	before := faultCPUTime(t)
	ctx, cancel := context.WithTimeout(t.Context(), idle)
	defer cancel()
	wantError(t, errorOf(n.cq.Wait(ctx, make([]weft.Completion, 1))), context.DeadlineExceeded)
	if used := faultCPUTime(t) - before; used > idle/10 {
		t.Errorf("a wait of %v took %v of CPU time", idle, used)
	}
	wantBytes(t, must(n.Recv(bounded(t), weft.AnyPeer, 0, make([]byte, 5)))(t).Buf, []byte("waits"))
}

func TestDatagramsPassOneThatWaitsForTheResolver(t *testing.T) {
	if !testenv.InNetNS(t) { // for a resolver of its own
		return
	}
	giveUp := make(chan struct{})
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		<-giveUp
		return nil, net.ErrClosed
	}}
	k := kind{datagramFabrics[0], weft.DGRAM}
	n, p := k.facing(t, setup{})
	slow := must(n.Peer("slow.test:7000"))(t)
	n.send(t, weft.Op{Peer: slow, Context: 1})
	n.send(t, weft.Op{Peer: slow, Context: 2})
	check(t, n.Send(bounded(t), n.peer, 0, []byte("past")))
	p.expect(t, []byte("past"))
	check(t, n.Cancel(1))
	wantFailure(t, n.next(t, 1).Err, weft.ErrCanceled, false)

	hasty := k.open(t, setup{config: weft.Config{Linger: time.Millisecond}})
	hasty.send(t, weft.Op{Peer: must(hasty.Peer("slow.test:7000"))(t), Flags: weft.Inject})
	wantError(t, hasty.Close(), weft.ErrIO)
	close(giveUp)
	wantFailure(t, n.next(t, 2).Err, weft.ErrUnreachable, false)
}

package suite

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestPostedReceiveCanAnswerAStrangersDatagram(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		n := k.open(t, setup{})
		p := n.plainSocket(t)
		source := func() weft.Peer {
			p.send(t, nil)
			n.recv(t, weft.Op{})
			return n.succeed(t, 1)[0].From
		}
		from := source()
		check(t, n.Send(bounded(t), from, 0, []byte("answer")))
		p.expect(t, []byte("answer"))
		wantEqual(t, "inserted", must(n.Peer(p.name))(t), from)
		wantEqual(t, "once inserted", source(), from)
		check(t, n.AddressVector().Remove(from))
		wantEqual(t, "once removed", source(), from)
	})
}

func TestDatagramFromAStranger(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		n := k.open(t, asTable)
		p := n.plainSocket(t)
		for range 4 {
			p.send(t, nil)
		}
		n.recv(t, weft.Op{})
		wantEqual(t, "a posted receive's source", n.succeed(t, 1)[0].From, weft.AnyPeer)
		from := must(n.Recv(bounded(t), weft.AnyPeer, 0, nil))(t).From
		wantEqual(t, "the second time", must(n.Recv(bounded(t), weft.AnyPeer, 0, nil))(t).From, from)
		wantEqual(t, "address", must(n.PeerAddr(from))(t).String(), n.Addr().Provider()+"://"+p.name)
		check(t, n.Send(bounded(t), from, 0, []byte("answer")))
		p.expect(t, []byte("answer"))

		listed := must(n.Peer(p.name))(t)
		n.recv(t, weft.Op{})
		wantEqual(t, "once inserted", n.succeed(t, 1)[0].From, listed)
		check(t, n.AddressVector().Remove(listed))
		p.send(t, nil)
		n.recv(t, weft.Op{})
		wantEqual(t, "once removed", n.succeed(t, 1)[0].From, weft.AnyPeer)
	})
}

func TestDatagramSourceErrorHandsOverTheAddress(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		n := k.open(t, setup{info: weft.Info{Caps: weft.CapMsg | weft.CapSource | weft.CapSourceErr}})
		p := n.plainSocket(t)
		p.send(t, []byte("who"))
		n.recv(t, weft.Op{Buf: make([]byte, 3), Context: 1})
		got := n.next(t, 1)
		wantFailure(t, got.Err, weft.ErrAddrNotAvail, true)
		wantBytes(t, got.Buf, []byte("who"))
		e, _ := errors.AsType[*weft.Error](got.Err)
		peer := must(n.AddressVector().Insert(e.Addr))(t)
		p.send(t, nil)
		n.recv(t, weft.Op{})
		wantEqual(t, "source", n.succeed(t, 1)[0].From, peer)
	})
}

func TestDatagramsToAHostName(t *testing.T) {
	k := kind{datagramFabrics[0], weft.DGRAM}
	a, b := k.open(t, setup{}), k.open(t, setup{})
	a.peer = must(a.Peer(byHostName(b.Addr())))(t)
	buf := make([]byte, 1)
	inject := func(n *node, i byte) {
		buf[0] = i
		n.send(t, weft.Op{Buf: buf, Flags: weft.Inject | weft.Silent})
		buf[0] = 99
	}
	expect := func(i byte) weft.Peer {
		got := must(b.Recv(bounded(t), weft.AnyPeer, 0, make([]byte, 1)))(t)
		wantBytes(t, got.Buf, []byte{i})
		return got.From
	}
	inject(a, 1)
	inject(a, 2)
	expect(1)
	check(t, b.Send(bounded(t), expect(2), 0, nil))
	wantEqual(t, "source", must(a.Recv(bounded(t), weft.AnyPeer, 0, nil))(t).From, a.peer)

	hasty := k.open(t, setup{})
	hasty.peer = must(hasty.Peer(byHostName(b.Addr())))(t)
	inject(hasty, 3)
	check(t, hasty.Close())
	expect(3)
}

func TestDatagramsAreCountedAndTriggered(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		counters := map[weft.Flags]*weft.Counter{}
		n, p := k.facing(t, counting(t, counters, weft.Send, weft.Recv))
		closing(t, n) // before its counters
		buf := make([]byte, 4)
		n.recv(t, weft.Op{Buf: buf})
		n.send(t, weft.Op{Buf: buf, Trigger: counters[weft.Recv], Threshold: 1})
		n.send(t, weft.Op{Buf: []byte("then"), Trigger: counters[weft.Send], Threshold: 1})
		n.recv(t, weft.Op{Buf: make([]byte, 4), Trigger: counters[weft.Send], Threshold: 2})
		p.send(t, []byte("echo"))
		p.send(t, []byte("last"))
		p.expect(t, []byte("echo")) // with nobody polling
		p.expect(t, []byte("then"))
		wantCounts(t, "send", counters[weft.Send], 2, 0)
		wantCounts(t, "receive", counters[weft.Recv], 2, 0)
		wantBytes(t, n.succeed(t, 4)[3].Buf, []byte("last"))
	})
}

func TestDatagramEndpointsShareContexts(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		info := k.info(t, setup{})
		d := closing(t, must(weft.OpenDomain(info))(t))
		own := closing(t, must(d.NewCompletionQueue())(t))
		tx, rx := closing(t, must(d.NewSharedTx(info))(t)), closing(t, must(d.NewSharedRx(info, own))(t))
		s := setup{domain: d, prepare: func(n *node) { check(t, errors.Join(n.BindSharedTx(tx), n.BindSharedRx(rx))) }}
		a, toA := k.facing(t, s)
		b, toB := k.facing(t, s)
		wantError(t, rx.PostRecv(&weft.Op{Buf: make([]byte, small), Flags: weft.MultiRecv}), weft.ErrNoSys)
		for _, early := range []bool{true, false, true} {
			for n, p := range map[*node]plainSocket{a: toA, b: toB} {
				op := &weft.Op{Buf: make([]byte, 64), Context: 1}
				if early {
					check(t, rx.PostRecv(op))
				}
				if p.send(t, []byte(p.name)); !early {
					n.wantQuiet(t)
					check(t, rx.PostRecv(op))
				}
				got := n.next(t, 1)
				wantEqual(t, "source", got.From, n.peer)
				n.send(t, weft.Op{Buf: got.Buf})
				n.succeed(t, 1)
				p.expect(t, []byte(p.name))
			}
		}
		toA.send(t, nil)
		a.wantQuiet(t)
		check(t, a.Close())
		check(t, rx.PostRecv(&weft.Op{Context: 2}))
		toB.send(t, nil)
		check(t, b.next(t, 2).Err)
	})
}

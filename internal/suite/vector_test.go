package suite

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"testing"

	"github.com/weft-fabric/weft"
)

// numbered returns a distinct address of k's provider for each i. None is dialed.
func (k kind) numbered(t testing.TB, i int) weft.Address {
	if !k.ip {
		return parse(t, fmt.Sprintf("shm://rank-%d", i))
	}
	return parse(t, fmt.Sprintf("%s://127.0.0.1:%d", parse(t, k.address).Provider(), i))
}

func TestVectorNumbersAndReusesHandles(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		const count = 100
		n := k.open(t, setup{})
		av := n.AddressVector()
		for i := 1; i <= count; i++ {
			wantEqual(t, "handle", must(av.Insert(k.numbered(t, i)))(t), weft.Peer(i))
		}
		for i := 1; i <= count; i++ {
			wantEqual(t, "handle, again", must(av.Insert(k.numbered(t, i)))(t), weft.Peer(i))
			check(t, av.Remove(weft.Peer(i)))
			wantEqual(t, "address", must(av.Lookup(weft.Peer(i)))(t), k.numbered(t, i))
		}
		check(t, errors.Join(av.Remove(50), av.Remove(7), av.Remove(90)))
		for _, gone := range []weft.Peer{7, count + 1} {
			wantError(t, errorOf(av.Lookup(gone)), weft.ErrNoEntry)
			wantError(t, errorOf(n.PeerAddr(gone)), weft.ErrNoEntry)
			wantError(t, av.Remove(gone), weft.ErrNoEntry)
			wantError(t, n.PostSend(&weft.Op{Peer: gone}), weft.ErrNoEntry)
			wantError(t, n.PostRecv(&weft.Op{Peer: gone}), weft.ErrNoEntry)
		}
		for i, want := range []weft.Peer{7, 50, 90, count + 1} {
			wantEqual(t, "the lowest free", must(av.Insert(k.numbered(t, 1000+i)))(t), want)
		}
		wantError(t, n.PostSend(&weft.Op{}), weft.ErrInvalid)
		wantError(t, errorOf(av.Insert(weft.Address{})), weft.ErrInvalid)
		wantError(t, errorOf(av.Insert(parse(t, k.address))), weft.ErrInvalid)
	})
}

func TestRemoveCancelsReceivesButNotSends(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		for _, connected := range []bool{false, true} {
			a, old := k.pair(t, asTable, setup{})
			if connected {
				flush(t, a, old)
			}
			data := payload(1, large)
			a.send(t, weft.Op{Buf: data, Context: 1, Flags: weft.Tagged})
			a.recv(t, weft.Op{Peer: a.peer, Context: 2})
			check(t, a.AddressVector().Remove(a.peer))
			wantFailure(t, a.next(t, 2).Err, weft.ErrCanceled, false)

			heir := k.open(t, setup{})
			wantEqual(t, "the reused handle", a.meet(t, heir), a.peer)
			flush(t, a, heir)
			old.expect(t, 0, data)
			check(t, a.next(t, 1).Err)
			old.send(t, weft.Op{})
			a.recv(t, weft.Op{})
			wantEqual(t, "the removed peer's source", a.succeed(t, 1)[0].From, weft.AnyPeer)
		}
	})
}

func TestVectorSharedByTwoEndpoints(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		first, remote := k.open(t, setup{}), k.open(t, setup{})
		cq := closing(t, must(first.domain.NewCompletionQueue())(t))
		both := []*node{first, k.sibling(t, first, cq, cq, nil)}
		for _, n := range both {
			check(t, remote.Send(bounded(t), remote.meet(t, n), 1, nil))
		}
		peer := first.meet(t, remote)
		for _, n := range both {
			wantEqual(t, "source", n.expect(t, 1, nil).From, peer)
			check(t, n.Send(bounded(t), peer, 2, nil))
			wantEqual(t, "sender", must(remote.PeerAddr(remote.expect(t, 2, nil).From))(t), n.Addr())
			n.recv(t, weft.Op{Peer: peer, Context: 1})
		}
		check(t, first.AddressVector().Remove(peer))
		for _, n := range both {
			wantError(t, n.next(t, 1).Err, weft.ErrCanceled)
			wantError(t, first.AddressVector().Close(), weft.ErrBusy)
			check(t, n.Close())
		}
		check(t, first.AddressVector().Close())
	})
}

func TestVectorOfAMillionIsCompact(t *testing.T) {
	const count, limit = 1_000_000, 64
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	av := kind{fabrics[0], weft.RDM}.open(t, setup{}).AddressVector()
	before := heap()
	ip := netip.MustParseAddr("127.100.100.100")
	for range count {
		ip = ip.Next()
		addr, err := weft.ParseAddress(netip.AddrPortFrom(ip, 47000).String())
		if err == nil {
			_, err = av.Insert(addr)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if each := float64(heap()-before) / count; each > limit {
		t.Errorf("%.1f bytes for each address, want at most %d", each, limit)
	}
	last, _ := must(av.Lookup(count))(t).AddrPort()
	wantEqual(t, "the last address", last.Addr(), ip)
}

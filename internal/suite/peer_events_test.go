//go:build unix

package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
)

// watched gives n an event queue.
func (n *node) watched(t testing.TB) *node {
	t.Helper()
	n.eq = closing(t, weft.NewEventQueue())
	t.Cleanup(func() { _ = n.Close() }) // before the queue; its peer may be gone
	check(t, n.BindEventQueue(n.eq))
	return n
}

func (n *node) wantEvent(t testing.TB, want weft.EventKind, from weft.Peer, addr weft.Address, err error) {
	t.Helper()
	event := awaitEvent(t, n.eq, want)
	wantEqual(t, "endpoint", event.Endpoint, n.Endpoint)
	wantEqual(t, "handle", event.Peer, from)
	wantEqual(t, "address", event.Addr, addr)
	wantError(t, event.Err, err)
}

func TestEventsTellOfPeersComingAndGoing(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		var log record
		a := k.open(t, setup{config: weft.Config{Logger: log.logger()}, prepare: func(n *node) { n.watched(t) }})
		b := k.open(t, k.fixed(t)).watched(t)
		wantError(t, b.BindEventQueue(a.eq), weft.ErrInvalid)
		addr := b.Addr()
		a.peer = a.meet(t, b)
		check(t, a.Send(bounded(t), a.peer, 0, nil))
		a.wantEvent(t, weft.EventConnected, a.peer, addr, nil)
		b.wantEvent(t, weft.EventConnected, b.expect(t, 0, nil).From, a.Addr(), nil)

		check(t, b.Close())
		a.wantEvent(t, weft.EventShutdown, a.peer, addr, nil)
		wantError(t, a.Send(bounded(t), a.peer, 0, nil), weft.ErrConnRefused)
		a.wantEvent(t, weft.EventFailed, a.peer, addr, weft.ErrConnRefused)

		flush(t, a, k.open(t, setup{info: weft.Info{Src: addr}}))
		a.wantEvent(t, weft.EventConnected, a.peer, addr, nil)
		s := a.Stats()
		wantEqual(t, "connects, failures, reconnects", [4]uint64{s.Connects, s.Failures, s.Reconnects, s.Peers[0].Reconnects}, [4]uint64{2, 1, 1, 1})

		check(t, a.Close())
		wantEqual(t, "events from closing", a.eq.Poll(make([]weft.Event, 1))+b.eq.Poll(make([]weft.Event, 1)), 0)
		peer := "peer=" + faultBareName(addr.String())
		wantEqual(t, "lines", [4]int{
			log.lines("INFO", "msg=connected", peer, "path="+k.path), log.lines("INFO", "disconnected", peer),
			log.lines("WARN", "connection failed", peer, "refused"), log.lines("INFO", "endpoint closed", "sent_bytes"),
		}, [4]int{2, 2, 1, 1})
	})
}

func TestLateEventQueueHearsOfAStrangersDeath(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		n, r := faultMeetRogue(t, k, faultListen(t, k, setup{}))
		addr := must(n.PeerAddr(n.peer))(t)
		n.watched(t)
		r.hangUp()
		n.wantEvent(t, weft.EventShutdown, n.peer, addr, weft.ErrConnReset)
		wantEqual(t, "failures", n.Stats().Failures, 1)
	}, weft.RDM)
}

func TestCrossingDialsMakeOneEvent(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		for range 20 {
			a, b := k.pair(t, setup{}, setup{})
			ctx, nodes := bounded(t), []*node{a.watched(t), b.watched(t)}
			inParallel(t, 2, func(i int) error { return nodes[i].Send(ctx, nodes[i].peer, 0, nil) })
			for i, n := range nodes {
				n.awaitStall(t, "")
				n.wantEvent(t, weft.EventConnected, n.peer, nodes[1-i].Addr(), nil)
				wantEqual(t, "further events", n.eq.Poll(make([]weft.Event, 1)), 0)
				wantEqual(t, "failures", n.Stats().Failures, 0)
			}
		}
	})
}

func TestOwnShutdownIsAnEventToo(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		if k.typ == weft.RDM {
			a.watched(t)
		}
		addr := must(a.PeerAddr(a.peer))(t)
		check(t, a.Shutdown(bounded(t)))
		a.wantEvent(t, weft.EventShutdown, a.peer, addr, nil)
		b.awaitStats(t, "the peer has left", func(s weft.Stats) bool { return len(s.Peers) == 0 })
	})
}

func TestStallIsLoggedOnce(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		var log record
		a, b := k.pair(t, setup{config: weft.Config{PeerTimeout: 2 * faultTimeout, Logger: log.logger()}}, setup{})
		data := payload(1, large)
		a.send(t, weft.Op{Buf: data, Flags: weft.Tagged})
		log.awaitLine(t, "WARN", "stalled", "post a receive")
		// A later check of the peer has it answer a ping.
		heard := a.Stats().ReceivedBytes
		a.awaitStats(t, "the peer has been prompted", func(s weft.Stats) bool { return s.ReceivedBytes > heard })
		b.expect(t, 0, data)
		a.succeed(t, 1)
		wantEqual(t, "lines", log.lines("stalled"), 1)
	})
}

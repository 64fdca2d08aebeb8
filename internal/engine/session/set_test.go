package session

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport/sim"
	"github.com/weft-fabric/weft/internal/wire"
)

func TestDialsThatCrossLeaveOneConnectionWithAllSends(t *testing.T) {
	inWorlds(t, func(w *world) {
		a, b := w.node("a", 0), w.node("b", 0)
		a.send("b")
		b.send("a")
		w.settle()
		for _, n := range w.nodes {
			if all := n.paths(); len(all) != 1 || all[0].sent != 1 || all[0].offered != wire.TakesTagged || !slices.Equal(n.kinds(), []EventKind{Connected}) {
				t.Errorf("%s has %d connections, and the events %v", n.Name, len(all), n.events)
			}
		}
	})
}

func TestTwoNamesOfAnEndpointLeadToOnePeer(t *testing.T) {
	inWorlds(t, func(w *world) {
		a, _ := w.node("a", 0), w.node("b", 0)
		first, p := a.send("b")
		w.settle()
		second, _ := a.send(sim.Alias("b"))
		if w.settle(); a.Recent(first) != p || a.Recent(second) != p || p.sent != 2 || len(a.paths()) != 1 {
			t.Errorf("the first connection has %d sends, and there are %d", p.sent, len(a.paths()))
		}
	})
}

func TestSilenceEndsAConnectionOnlyWhileSomethingWaits(t *testing.T) {
	inWorlds(t, func(w *world) {
		a, b := w.node("a", 0), w.node("b", 0)
		_, p := a.send("b")
		w.settle()
		b.process.Stop(4 * testTimeout)
		if w.Sleep(2 * testTimeout); !p.IsOpen() {
			t.Errorf("idle, it has ended with %v", p.err)
		}
		a.do(func() {
			p.waits = true
			p.Watch()
		})
		if w.Sleep(testTimeout * 3 / 4); !p.IsOpen() {
			t.Errorf("before the timeout, it has ended with %v", p.err)
		}
		if w.Sleep(testTimeout / 2); !errors.Is(p.err, errno.TimedOut) {
			t.Errorf("after it, the error is %v", p.err)
		}
	})
}

func TestPeerThatRestsKeepsItsVisit(t *testing.T) {
	inWorlds(t, func(w *world) {
		a, b, _ := w.node("a", 1), w.node("b", 0), w.node("c", 0)
		_, first := a.send("b")
		w.settle()
		visit := first.Peer.Context()
		_, other := a.send("c")
		if w.settle(); !first.IsClosed() || other.sent != 1 || len(b.paths()) > 0 {
			t.Errorf("no room was made: %v, %v", first.err, other.err)
		}
		_, again := a.send("b")
		if w.settle(); again.sent != 1 || again.Peer != first.Peer || visit.Err() != nil || !slices.Equal(b.kinds(), []EventKind{Connected}) {
			t.Errorf("the visit has %v, and the peer the events %v", visit.Err(), b.events)
		}
	})
}

func TestRestartedPeerBeginsAnotherVisit(t *testing.T) {
	inWorlds(t, func(w *world) {
		a, b := w.node("a", 0), w.node("b", 0)
		addr, p := a.send("b")
		w.settle()
		visit := p.Peer.Context()
		b.close()
		if w.settle(); !errors.Is(context.Cause(visit), errno.Shutdown) {
			t.Errorf("the visit has ended with %v", context.Cause(visit))
		}
		w.node("b", 0)
		same, again := a.send("b")
		w.settle()
		if same != addr || again.sent != 1 || again.Peer.Context().Err() != nil || !slices.Equal(a.kinds(), []EventKind{Connected, Disconnected, Connected}) {
			t.Errorf("the events are %v", a.events)
		}
	})
}

func TestHaltWaitsForEachPeerAndRefusesOthers(t *testing.T) {
	inWorlds(t, func(w *world) {
		a, b, c := w.node("a", 0), w.node("b", 0), w.node("c", 0)
		b.send("a")
		w.settle()
		b.process.Stop(testTimeout / 2)
		start := w.Now()
		a.do(func() {
			if err := a.Halt(t.Context()); err != nil || !a.dry || w.Now()-start < testTimeout/2 {
				t.Errorf("after %v it is dry (%t): %v", w.Now()-start, a.dry, err)
			}
		})
		_, late := c.send("a")
		if w.settle(); errno.Of(late.err) != errno.ConnRefused || !b.paths()[0].IsOpen() {
			t.Errorf("a late caller gets %v", late.err)
		}
	})
}

//go:build !portable

package verbs

import (
	"errors"
	"io"
	"testing"

	"github.com/weft-fabric/weft/internal/rdma/model"
)

// xrcNode returns a node of a new process on a host, and its listener.
func (w *world) xrcNode(onHost byte) (*node, *server) {
	n := w.process(model.Options{XRC: true, Addrs: host(onHost)}).node()
	return n, n.listen(useXRC.cfg)
}

func (p *process) live(kind string) int { return p.model.Counts().Live[kind] }

func TestModelXRCSharesOneQueuePairPerHost(t *testing.T) {
	w := newModel(t)
	first, _ := w.xrcNode(1)
	second := first.node()
	second.listen(useXRC.cfg)

	// Two loops of one process dial three processes on each of two hosts, all at once.
	var (
		servers []*server
		dialed  []*end
	)
	for i := range 6 {
		_, s := w.xrcNode(2 + byte(i%2))
		s.n.do(func() { s.echo = true })
		servers = append(servers, s)
	}
	for _, s := range servers {
		dialed = append(dialed, first.dial(s.Name(), useXRC.cfg), second.dial(s.Name(), useXRC.cfg))
	}
	echo := func(ends []*end) {
		for i, e := range ends {
			e.send(noise(300<<10 + i))
		}
		for i, e := range ends {
			e.expect(noise(300<<10 + i))
		}
	}
	echo(dialed)
	if n := first.live("XRCSend"); n != 2 {
		t.Errorf("%d sending queue pairs for two hosts", n)
	}
	for _, s := range servers {
		if n := s.n.live("XRCSend"); n != 1 {
			t.Errorf("%d sending queue pairs for one host", n)
		}
	}

	// The shared queue pairs outlast those who connected them, and a process that dies at rest.
	for _, e := range dialed[:4] {
		e.close()
	}
	servers[0].n.close()
	servers[1].n.close()
	for _, e := range dialed[4:6] {
		e.n.until("rest", func() bool { return !e.c.timer.Running() })
	}
	servers[2].n.model.Kill()
	for _, e := range dialed[4:6] {
		if err := e.awaitClosed(); !errors.Is(err, io.EOF) {
			t.Errorf("closed with %v", err)
		}
	}
	echo(dialed[6:])
}

func TestModelXRCIsUpOnlyWithBothDirections(t *testing.T) {
	s := newModel(t).scene(useXRC, model.Options{})
	// Without its listener's events the dialer cannot accept the call back.
	l := s.a.tr.listeners[0]
	s.a.do(func() { s.a.loop.Unwatch(&l.leg.watch) })
	a := s.a.dial(s.server.Name(), s.cfg)
	b := s.server.accept()
	s.a.until("the first direction", func() bool { return a.c.xrc.sending })
	s.b.until("the first direction", func() bool { return b.c.xrc.receiving })
	for _, e := range []*end{a, b} {
		e.n.do(func() {
			if e.up || e.c.Write([]byte{1}, nil) > 0 {
				t.Error("half a connection is up")
			}
		})
	}
	s.a.do(l.Close)
	for _, e := range []*end{a, b} {
		_ = e.awaitClosed()
		e.n.until("freeing", e.n.tr.conns.Empty)
		if live := e.n.model.Counts().Live; len(live) > 1 || live["ID"] > 1 {
			t.Errorf("left: %v", live)
		}
	}
}

func TestModelXRCReplacesAXRCQPWhoseTargetIsGone(t *testing.T) {
	w := newModel(t)
	a, _ := w.xrcNode(1)
	dying, s := w.xrcNode(2)
	a.connect(s, useXRC.cfg)
	// This loop of a's keeps the shared queue pair by not hearing of the death.
	a.mu.Lock()
	defer a.mu.Unlock()
	dying.model.Kill()
	other := a.node()
	home := other.listen(useXRC.cfg)
	b, s := w.xrcNode(2)
	x, y := other.connect(s, useXRC.cfg)
	exchange(x, y, 100)
	x, y = b.connect(home, useXRC.cfg)
	exchange(x, y, 100)
	if n := a.live("XRCSend"); n != 2 {
		t.Errorf("%d sending queue pairs", n)
	}
}

func TestXRCGivesWayToRC(t *testing.T) {
	for name, c := range map[string]struct {
		dialer, acceptor bool // have the device for it
		listens, accepts mode
	}{
		"dialer's device":   {false, true, useXRC, useXRC},
		"acceptor's device": {true, false, useXRC, useXRC},
		"no way back":       {true, true, shared, useXRC},
		"not wanted":        {true, true, useXRC, shared},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.process(model.Options{XRC: c.dialer, Addrs: host(1)}).node()
			b := w.process(model.Options{XRC: c.acceptor, Addrs: host(2)}).node()
			a.listen(c.listens.cfg)
			x, y := a.connect(b.listen(c.accepts.cfg), useXRC.cfg)
			if exchange(x, y, 100); !onDevice && (a.live("RC") != 1 || a.live("XRCSend") != 0) {
				t.Errorf("it holds %v", a.model.Counts().Live)
			}
		})
	}
}

//go:build !portable

package verbs

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
)

func TestModelClosingInMidMessageLosesNoSharedReceive(t *testing.T) {
	s := newModel(t).scene(shared, model.Options{})
	bystander, other := s.connect()
	for range 2 * slack {
		a, b := s.connect()
		s.b.model.Stall(true)
		a.send([]byte("begun"))
		b.close()
		s.b.until("freeing", func() bool { return b.c.phase == freed })
		s.b.model.Stall(false)
	}
	if lost := s.b.model.Counts().LostReceives; lost > 0 {
		t.Errorf("%d buffers are lost", lost)
	}
	exchange(bystander, other, bulk())
}

func TestModelPinsLeaveRoomForConnectionsOnAllDevices(t *testing.T) {
	const limit = 8 << 20
	w := newModel(t)
	n := w.process(model.Options{LockLimit: limit, Addrs: host(1), Others: []model.Link{{Addrs: host(2)}}}).node()
	devices, s := must(n.Devices()), w.process(model.Options{Addrs: host(3)}).node().listen(shared.cfg)
	var ends []*end
	dial := func(count int) {
		for i := range count {
			e := n.dialFrom(devices[i%2], s, shared.cfg)
			expect.OK(t, e.failure())
			exchange(e, s.accept(), 100<<10)
			ends = append(ends, e)
		}
	}
	dial(100) // their queues alone take a quarter
	for _, e := range ends[:2] {
		for {
			pin, err := e.c.Pin(memory.Run{Host: make([]byte, 64<<10)}, transport.MayRead)
			if err != nil {
				break
			}
			defer pin.Unpin()
		}
	}
	if lent := n.budget.lent.Load(); lent < limit/8 {
		t.Errorf("only %d bytes could be pinned", lent)
	}
	dial(10)
}

func TestBothEndsSendInTheirClass(t *testing.T) {
	inEachModeButIWARP(t, func(t *testing.T, s *scene) {
		ours, theirs := *s.cfg, *s.cfg
		ours.TrafficClass, ours.ServiceLevel, theirs.TrafficClass, theirs.ServiceLevel = 106, 3, 162, 5
		if strings.HasPrefix(must(s.a.Devices())[0].Name, "rxe") { // it keeps no service level
			ours.ServiceLevel, theirs.ServiceLevel = 0, 0
		}
		a, b := s.a.connect(s.b.listen(&theirs), &ours)
		exchange(a, b, 10)
		for e, cfg := range map[*end]*transport.Config{a: &ours, b: &theirs} {
			e.n.do(func() {
				qp := e.c.qp
				if e.c.xrc != nil {
					qp = e.c.xrc.xrcQP.qp
				}
				if _, class, err := qp.Query(); err != nil || class != classOf(cfg) {
					t.Errorf("got %+v, want %+v: %v", class, classOf(cfg), err)
				}
			})
		}
	})
}

func TestDatagramsAreSentInTheirClass(t *testing.T) {
	a, b := twoPorts(newWorld(t))
	want := rdma.Class{Traffic: 106, Level: 3}
	a.n.do(func() { a.p.class = want })
	expect.OK(t, a.send(b.p.Name(), nil))
	b.expect(a.p.Name(), nil)
	a.n.do(func() {
		if path := a.p.peers[b.p.name].path; path.Traffic != want.Traffic || path.Level != want.Level {
			t.Errorf("the path is %+v", path)
		}
	})
}

func TestModelIWARPReportsOnlyWhatThePeerHas(t *testing.T) {
	s := newModel(t).scene(iWARP, model.Options{})
	a, b := s.connect()
	region := make([]byte, 8)
	write := b.expose(region, transport.MayWrite)(transport.Write, 0, noise(8))
	s.b.model.Stall(true)
	a.send([]byte("on its way"))
	done := a.start(write)
	s.a.do(func() {
		a.c.launch()
		a.c.AtRisk()
		a.c.collect()
		if n, _ := a.c.AtRisk(); n == 0 || a.c.finished.Len()+*done > 0 {
			t.Errorf("%d bytes are at risk, and the write has ended: %v", n, a.c.finished.Len()+*done > 0)
		}
	})
	s.b.model.Stall(false)
	if s.a.until("both have arrived", func() bool { return *done == 1 && a.c.unacked == 0 }); !bytes.Equal(region, noise(8)) {
		t.Errorf("the region holds %x", region)
	}
}

func TestModelIWARPReadDoesNotOpenItsPoolToWrites(t *testing.T) {
	a, b := newModel(t).scene(iWARP, model.Options{}).connect()
	for _, size := range []int{8, 4 * copyLimit} {
		got := make([]byte, size)
		pool := must(a.c.Pin(memory.Run{Host: got}, transport.MayRead|transport.MayFill))
		read := b.expose(noise(size), transport.MayRead)(transport.Read, 0, got)
		read.Pin = pool
		if err := a.transfer(read); err != nil || !bytes.Equal(got, noise(size)) || pool.(*pin).access&rdma.RemoteWrite != 0 {
			t.Errorf("reading %d bytes into a pool with access %d: %v", size, pool.(*pin).access, err)
		}
		pool.Unpin()
	}
}

func TestModelIWARPSaysWhatItLacks(t *testing.T) {
	s := newModel(t).scene(iWARP, model.Options{})
	if _, err := s.a.tryPort(""); !errors.Is(err, errno.NoSys) || !strings.Contains(err.Error(), "iWARP") || must(s.a.Devices())[0].Datagram != 0 {
		t.Errorf("a port for datagrams: %v", err)
	}
	for _, realm := range []string{"", "key"} {
		_, host := s.a.connect(s.b.listen(&transport.Config{Realm: realm}), s.cfg)
		_, err := host.c.Pin(memory.Run{Host: make([]byte, 8)}, readWrite)
		if !errors.Is(err, errno.NoSys) || !strings.Contains(err.Error(), "FI_WEFT_TRUSTED_FABRIC") || !host.c.Declines() {
			t.Errorf("pinning without trust in the realm %q: %v", realm, err)
		}
	}
}

func TestClosingADialDoesNotWaitForTheListener(t *testing.T) {
	inEachMode(t, newWorld, model.Options{}, func(t *testing.T, s *scene) {
		s.b.do(func() { // so that it does not answer
			a := s.a.dial(s.server.Name(), s.cfg)
			s.a.until("the request", func() bool { return a.c.entered })
			a.close()
			if a.c.realm.info.IWARP && a.c.phase == freed {
				t.Error("the ID was closed before its outcome")
			}
		})
		s.a.until("freeing", s.a.tr.conns.Empty)
		s.b.until("freeing", s.b.tr.conns.Empty)
	})
}

//go:build !portable

package verbs

import (
	"bytes"
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// in returns m's settings for an endpoint of a realm.
func (m mode) in(realm string) *transport.Config {
	cfg := *m.cfg
	cfg.Realm = realm
	return &cfg
}

// visit connects a, which has no guard, with an end of b's in a realm.
func (s *scene) visit(realm string, hostDials bool) (visitor, host *end) {
	s.t.Helper()
	if hostDials {
		host, visitor = s.b.connect(s.a.listen(s.cfg), s.in(realm))
		return visitor, host
	}
	return s.a.connect(s.b.listen(s.in(realm)), s.cfg)
}

func (e *end) admit() { e.n.do(e.c.Admit) }

const secret = 0x5ec7e75ec7e7

// A prize is a word that is pinned with all rights.
type prize struct {
	word []uint64
	at   func(transport.Verb, int, []byte) *transport.Transfer
}

func (e *end) prize() prize {
	word := []uint64{secret}
	return prize{word, e.expose(sys.Bytes(word), anyRights)}
}

var allVerbs = []transport.Verb{transport.Read, transport.Write, transport.FetchAdd, transport.CompareSwap}

// reaches tries the prize's true address and key.
func (e *end) reaches(p prize, verb transport.Verb) bool {
	e.n.t.Helper()
	p.word[0] = secret
	local := []uint64{1}
	try := p.at(verb, 0, sys.Bytes(local))
	try.Operand, try.Compare = 1, secret
	err := e.transfer(try)
	reached := p.word[0] != secret || local[0] == secret
	if reached != (err == nil) {
		e.n.t.Errorf("verb %d has left %x and fetched %x: %v", verb, p.word, local, err)
	}
	return reached
}

func TestMemoryIsOutOfReachUntilAdmission(t *testing.T) {
	inEachModeButIWARP(t, func(t *testing.T, s *scene) {
		friend, host := s.visit("key", false)
		host.admit()
		p := host.prize()
		for _, verb := range allVerbs {
			for _, hostDials := range []bool{false, true} {
				for _, admitted := range []bool{false, true} {
					visitor, host := s.visit("key", hostDials)
					if exchange(visitor, host, 10); admitted {
						host.admit()
					}
					if got := visitor.reaches(p, verb); got != admitted {
						t.Errorf("verb %d, host dials %v, admitted %v: reached %v", verb, hostDials, admitted, got)
					}
				}
			}
			if !friend.reaches(p, verb) {
				t.Errorf("verb %d: a stranger has cost a friend its access", verb)
			}
		}
	})
}

func TestMemoryIsOutOfReachOfOtherRealms(t *testing.T) {
	inEachModeButIWARP(t, func(t *testing.T, s *scene) {
		realms := []string{"", "key", "other key"}
		for _, owner := range realms {
			_, host := s.visit(owner, false)
			p := host.prize()
			for _, realm := range realms {
				for _, verb := range allVerbs {
					visitor, door := s.visit(realm, false)
					door.admit()
					if got := visitor.reaches(p, verb); got != (realm == owner) || got != (door.c.Domain() == host.c.Domain()) {
						t.Errorf("verb %d through %q on the memory of %q: reached %v", verb, realm, owner, got)
					}
				}
			}
		}
	})
}

func TestReservedMemoryIsOutOfReachUntilRepinned(t *testing.T) {
	s := newWorld(t).scene(shared, model.Options{})
	p := prize{word: []uint64{secret}}
	pins := must(s.b.Reserve(sys.Bytes(p.word), readWrite))
	for _, pin := range pins {
		defer pin.Unpin()
	}
	p.at = func(verb transport.Verb, _ int, local []byte) *transport.Transfer {
		return &transport.Transfer{Verb: verb, Local: memory.Run{Host: local}, Place: pins[0].Place()}
	}
	for _, realm := range []string{"", "key", ""} {
		visitor, host := s.visit(realm, false)
		if host.admit(); visitor.reaches(p, transport.Read) {
			t.Errorf("%q reaches it unasked", realm)
		}
		visitor, host = s.visit(realm, false)
		host.admit()
		if taken, err := host.c.Repin(pins[0], transport.MayRead); !taken || err != nil || !visitor.reaches(p, transport.Read) {
			t.Errorf("%q does not reach it: %v, %v", realm, taken, err)
		}
	}
}

// The transport asks for completions with empty writes, which such a peer would refuse.
func TestStreamWorksWithoutAdmission(t *testing.T) {
	inEachMode(t, newWorld, model.Options{}, func(t *testing.T, s *scene) {
		a, b := s.a.connect(s.b.listen(s.in("key")), s.in("key"))
		b.admit()
		for _, size := range []int{1, bulk(), bufferSize} {
			exchange(a, b, size)
		}
		b.send([]byte("last words"))
		b.close()
		a.expect([]byte("last words"))
		s.a.until("freeing", s.a.tr.conns.Empty)
		if err := a.failure(); errors.Is(err, errno.ConnReset) {
			t.Error(err)
		}
	})
}

func TestAdmissionEndsTheExtraCompletions(t *testing.T) {
	a, b := newWorld(t).scene(shared, model.Options{}).visit("key", false)
	for _, want := range []bool{false, true} {
		exchange(a, b, 1)
		a.n.do(func() {
			if a.c.admitted != want {
				t.Errorf("admitted is %v", !want)
			}
		})
		b.admit()
	}
}

func TestModelGuardedEndsUseRC(t *testing.T) {
	for _, hostDials := range []bool{false, true} {
		s := newModel(t).scene(useXRC, model.Options{})
		visitor, host := s.visit("key", hostDials)
		if exchange(visitor, host, 10); s.b.live("RC") != 1 || s.b.live("XRCSend")+s.b.live("XRCRecv") > 0 {
			t.Errorf("it holds %v", s.b.model.Counts().Live)
		}
	}
}

func TestModelRealmsEndWithTheirLastUse(t *testing.T) {
	s := newModel(t).scene(shared, model.Options{})
	for i := range 50 {
		visitor, host := s.visit(fmt.Sprint(i), false)
		pin := must(host.c.Pin(memory.Run{Host: make([]byte, 8)}, anyRights))
		visitor.close()
		if s.b.until("freeing", s.b.tr.conns.Empty); s.b.live("PD") != 1 {
			t.Fatalf("with a pin it holds %v", s.b.model.Counts().Live)
		}
		if pin.Unpin(); s.b.live("PD") != 0 {
			t.Fatalf("it holds %v", s.b.model.Counts().Live)
		}
		if _, err := host.c.Pin(memory.Run{Host: make([]byte, 8)}, anyRights); !errors.Is(err, errno.NotConnected) {
			t.Fatalf("pinning in a realm that has ended: %v", err)
		}
	}
}

func TestModelFailureToGuardEndsTheConnection(t *testing.T) {
	for _, failing := range []string{"Query", "Allow"} {
		s := newModel(t).scene(shared, model.Options{})
		s.b.model.Inject(func(call string) error { return map[string]error{failing: syscall.EIO}[call] })
		visitor := s.a.dial(s.b.listen(s.in("key")).Name(), s.cfg)
		s.a.until("an answer", func() bool { return visitor.up || visitor.err != nil })
		s.b.do(func() {
			for c := range s.b.tr.conns.All {
				c.Admit()
			}
		})
		_ = visitor.awaitClosed()
	}
}

func TestModelDriverThatCannotBarExposesNothing(t *testing.T) {
	s := newModel(t).scene(shared, model.Options{AlwaysOpen: true})
	visitor, host := s.visit("key", false)
	host.admit()
	reserved := must(s.b.Reserve(make([]byte, 8), anyRights))[0]
	defer reserved.Unpin()
	if taken, _ := host.c.Repin(reserved, transport.MayRead); taken {
		t.Error("it has taken a region")
	}
	if _, err := host.c.Pin(memory.Run{Host: make([]byte, 8)}, anyRights); !errors.Is(err, errno.NoSys) {
		t.Errorf("pinning: %v", err)
	}
	got := make([]byte, 2*copyLimit)
	if err := host.transfer(visitor.expose(noise(len(got)), transport.MayRead)(transport.Read, 0, got)); err != nil || !bytes.Equal(got, noise(len(got))) {
		t.Errorf("its own read: %v", err)
	}
	_, open := s.visit("", false)
	if allowed, _, _ := open.c.qp.Query(); allowed != rdma.AnyRemote {
		t.Error("an end without a guard is barred")
	}
	open.prize()
}

func TestDialerIsToldWritableUnasked(t *testing.T) {
	inEachMode(t, newWorld, model.Options{}, func(t *testing.T, s *scene) {
		for _, realm := range []string{"", "key"} { // with XRC the second is refused, and dials again
			name, h := s.b.listen(s.in(realm)).Name(), &namesWhenWritable{end: end{n: s.a}}
			s.a.do(func() { h.c = must(s.a.tr.Dial(name, "", s.cfg, h)).(*conn) })
			if s.a.until("Writable", func() bool { return h.up }); h.local == "" || h.remote != name {
				t.Errorf("%q has dialed %q", h.local, h.remote)
			}
		}
	})
}

type namesWhenWritable struct {
	end
	local, remote string
}

func (h *namesWhenWritable) Writable() {
	h.up = true
	h.local, h.remote = h.c.Names()
}

// A device's keys are mostly small numbers in a row, and a peer that was sent a buffer has learnt where that was.
func TestAPlaceCannotBeGuessed(t *testing.T) {
	inEachModeButIWARP(t, func(t *testing.T, s *scene) {
		_, host := s.visit("", false)
		p := host.prize()
		earlier := host.expose(sys.Bytes(p.word), anyRights)(transport.Read, 0, nil).Addr
		for _, verb := range allVerbs {
			for _, guess := range []uint64{sys.Address(&p.word[0]), earlier} {
				stranger, _ := s.visit("", false)
				if stranger.reaches(prize{p.word, func(verb transport.Verb, at int, local []byte) *transport.Transfer {
					try := p.at(verb, at, local)
					try.Addr = guess
					return try
				}}, verb) {
					t.Errorf("verb %d has reached a region with its device's key, at %#x", verb, guess)
				}
			}
		}
	})
}

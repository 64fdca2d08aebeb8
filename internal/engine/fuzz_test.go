package engine_test

import (
	"io"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// The bits of a conversation's mode.
const (
	modeMSG    = 1 << iota
	modeDials  // the victim dials, rather than listens
	modeDirect // the link has direct access, rather than being a socket
	modeWindow // payloads land in the handler's window
	modeSlow   // the peer reads little
)

// What the victim's owner does before a piece of the stream. The rest of the
// script's byte is an argument, and the piece's length.
const (
	actCancel = 1 + iota
	actReceive
	actCloseRegion
	actions = 8
)

// converse plays a peer's hello and frames to a victim, and returns it closed.
func converse(t *testing.T, mode uint8, script, hello, frames []byte) *victim {
	before := allocated()
	v := newVictim(t, mode&modeMSG != 0, mode&modeDirect != 0)
	defer v.close()
	if !v.greet(mode&modeDials != 0, hello) {
		return v
	}
	// What a peer can make us allocate is in proportion to what it sends.
	limit := uint64(4<<20 + len(frames)<<12)
	for turn := 0; len(frames) > 0 && turn < 1000; turn++ {
		n := len(frames)
		if turn < len(script) {
			argument := int(script[turn] / actions)
			v.act(script[turn]%actions, argument)
			n = min(n, 1+3*argument)
		}
		taken := false
		v.do(v.ep.Poke, func() {
			l := v.links[0]
			if l.room = 4 * long; mode&modeSlow != 0 {
				l.room = 40
			}
			if l.h != nil {
				l.h.Writable()
			}
		})
		v.do(v.ep.Poke, func() { taken = v.links[0].deliver(frames[:n], mode&modeWindow != 0) })
		if v.reap(); taken {
			frames = frames[n:]
		} else if turn >= len(script) {
			break
		}
	}
	v.do(v.ep.Poke, func() {
		if l := v.links[0]; l.h != nil && !l.paused {
			l.h.Closed(io.EOF)
		}
	})
	v.postWildcards()
	if grown := allocated() - before; grown > limit {
		t.Errorf("%d bytes were allocated", grown)
	}
	return v
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// greet delivers the hello and posts the operations. It reports false if a MSG listener had no request.
func (v *victim) greet(dials bool, hello []byte) bool {
	deliver := func() { v.links[0].deliver(slices.Clone(hello), false) }
	call := func() {
		l, c := v.newLink()
		l.h = v.accept(c)
		deliver()
	}
	switch {
	case dials && v.cfg.Connected:
		expect.OK(v.t, v.ep.Connect(peerName, nil))
	case v.cfg.Connected:
		p, requests := expect.Value(session.NewPassive(&v.cfg.Config))(v.t), make(chan *session.ConnRequest, 1)
		defer func() { expect.OK(v.t, p.Close()) }()
		expect.OK(v.t, p.BindEvents(func(e session.Event) { requests <- e.Request }))
		expect.OK(v.t, p.Listen())
		if v.do(p.Poke, call); len(requests) == 0 || v.ep.Accept(<-requests, nil) != nil {
			return false
		}
	default:
		if expect.OK(v.t, v.ep.Enable()); !dials {
			v.do(v.ep.Poke, call)
		}
	}
	if v.postOperations(); dials {
		v.do(v.ep.Poke, func() { v.links[0].h.Writable() })
		v.do(v.ep.Poke, deliver)
	}
	return true
}

func (v *victim) act(action uint8, argument int) {
	switch action {
	case actCancel:
		_ = v.ep.Cancel(uint64(argument)) // it may be too late
	case actReceive:
		v.postWildcards()
	case actCloseRegion:
		if v.region.Close() == nil {
			v.reclaim(v.region.Mem.Host)
		}
	}
	v.reap()
}

func fuzzSessions(f *testing.F, seeds []seed) {
	for _, s := range seeds {
		f.Add(s.mode, []byte{}, s.hello, s.frames)
		f.Add(s.mode|modeWindow|modeSlow, []byte{200, 200, 200, 8*actions + actCancel, 248 + actReceive, 248, 248 + actCloseRegion, 248, 248}, s.hello, s.frames)
	}
	f.Fuzz(func(t *testing.T, mode uint8, script, hello, frames []byte) { converse(t, mode, script, hello, frames) })
}

func FuzzWeftPeer(f *testing.F)      { fuzzSessions(f, weftSeeds()) }
func FuzzLibfabricPeer(f *testing.F) { fuzzSessions(f, libfabricSeeds()) }

// A seed that is refused early would leave the fuzzers little to find.
func TestSeedsAreServedToTheirEnd(t *testing.T) {
	for _, s := range slices.Concat(weftSeeds(), libfabricSeeds()) {
		v := converse(t, s.mode, nil, s.hello, s.frames)
		if v.successes < s.successes || string(v.region.Mem.Host[:len(lastWords)]) != lastWords {
			t.Errorf("mode %#x, hello %x: %d of %d operations succeeded, and the region begins %q", s.mode, s.hello, v.successes, s.successes, v.region.Mem.Host[:8])
		}
	}
}

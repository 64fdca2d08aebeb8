package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
)

// maxOversleep is how long work may lie before that counts as a lost wake-up.
const maxOversleep = 10 * time.Millisecond

// A source is a connection or a listener.
type source interface {
	due() time.Duration // when it has something for its handler
	serve()
}

// A Transport is both the transport and the driver of one loop.
type Transport struct {
	w       *World
	process *Process
	loop    *loop.Loop
	sources []source
	batch   []source

	armed, woken, gateShut bool
	alarm                  time.Duration
}

// NewTransport returns a transport for one loop of p.
func (p *Process) NewTransport() *Transport { return &Transport{w: p.w, process: p, alarm: never} }

// Open is a [transport.Opener] for a loop that has t's Driver.
func (t *Transport) Open(l *loop.Loop) transport.Transport {
	t.loop = l
	t.w.transports++
	return t
}

func (t *Transport) add(s source) { t.sources = append(t.sources, s) }

func (t *Transport) remove(s source) {
	t.sources = slices.DeleteFunc(t.sources, func(other source) bool { return other == s })
}

func (t *Transport) due() time.Duration {
	first := never
	for _, s := range t.sources {
		first = min(first, s.due())
	}
	return first
}

// Poll implements [transport.Transport]. It serves each source once, in any order.
func (t *Transport) Poll() bool {
	w := t.w
	w.step()
	busy := t.loop.Poll()
	t.batch = t.batch[:0]
	for _, s := range t.sources {
		if due := s.due(); due <= w.now {
			if late := w.now - max(due, t.process.stoppedUntil); late > maxOversleep {
				panic(fmt.Sprintf("sim: a loop slept for %v with work to do", late))
			}
			t.batch = slices.Insert(t.batch, w.Rand.IntN(len(t.batch)+1), s)
		}
	}
	for _, s := range t.batch {
		if s.due() <= w.now { // unless an earlier handler has closed it
			w.moved++
			busy, t.armed = true, false
			s.serve()
		}
	}
	return busy
}

// Arm implements [transport.Transport]. It lasts until Poll finds something.
func (t *Transport) Arm() bool {
	t.armed = t.due() > t.w.now
	return t.armed
}

// Disarm implements [transport.Transport].
func (t *Transport) Disarm() { t.armed = false }

// Close implements [transport.Transport].
func (t *Transport) Close() { t.w.transports-- }

package sim

import "time"

// A Process owns tasks and connections, and is what faults happen to.
type Process struct {
	w            *World
	dead         bool
	stoppedUntil time.Duration
	cutUntil     map[*Process]time.Duration
	refusals     map[*Process]int // the era in which one is due, plus one
}

// NewProcess returns a process with nothing in it.
func (w *World) NewProcess() *Process { return &Process{w: w} }

// Go starts f as a task of p.
func (p *Process) Go(f func()) { p.w.start(p, f) }

// Stop keeps p's tasks from running for d. Its connections go on taking bytes.
func (p *Process) Stop(d time.Duration) { p.stoppedUntil = max(p.stoppedUntil, p.w.faultFor(d)) }

// Stopped reports whether a Stop is in force.
func (p *Process) Stopped() bool { return p.stoppedUntil > p.w.now }

// Cut lets nothing pass from p to q for d. Then it all arrives.
func (p *Process) Cut(q *Process, d time.Duration) {
	if p.cutUntil == nil {
		p.cutUntil = map[*Process]time.Duration{}
	}
	until := max(p.cutUntil[q], p.w.faultFor(d))
	p.cutUntil[q] = until
	for _, c := range p.w.conns {
		if c.process == q && c.peer != nil && c.peer.process == p {
			c.heldUntil = max(c.heldUntil, until)
		}
	}
}

// Refuse makes q refuse p's next dial, unless Heal comes first.
func (p *Process) Refuse(q *Process) {
	if p.refusals == nil {
		p.refusals = map[*Process]int{}
	}
	p.refusals[q] = p.w.era + 1
}

// Reset breaks the connections between p and q. Each end learns of it within d.
func (p *Process) Reset(q *Process, d time.Duration) {
	w := p.w
	for _, c := range w.conns {
		if c.process == p && c.peer != nil && c.peer.process == q {
			c.in.reset(w.now, w.faultFor(w.upTo(d)))
			c.peer.in.reset(w.now, w.faultFor(w.upTo(d)))
		}
	}
}

// Kill frees p's names and ends its connections, of which peers learn only
// after d. Its tasks go on, so that they can be wound up, but reach nothing.
func (p *Process) Kill(d time.Duration) {
	w := p.w
	p.dead, p.stoppedUntil = true, 0
	until := w.faultFor(d)
	for _, c := range w.conns {
		if c.process == p && c.peer != nil && !c.closed {
			c.hangUp()
			c.peer.heldUntil = max(c.peer.heldUntil, until)
		}
	}
	for name, l := range w.listeners {
		if l.t.process == p {
			delete(w.listeners, name)
		}
	}
}

func (w *World) faultFor(d time.Duration) (until time.Duration) {
	w.calm = max(w.calm, w.now+d)
	return w.now + d
}

// Heal sleeps until every fault has run its course.
func (w *World) Heal() {
	w.era++
	w.Sleep(max(w.calm-w.now, 0))
}

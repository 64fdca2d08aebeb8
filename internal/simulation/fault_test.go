package simulation

import (
	"math"
	"slices"
	"time"
)

// otherProcess picks one that e's process can lose touch with, or nil.
func (s *schedule) otherProcess(e *endpoint) *process {
	if q := oneOf(s, s.hosts...).process; q.host != e.seat.host && !q.dead && !e.process.dead {
		return q
	}
	return nil
}

func (s *schedule) mark(a, b *host, t trouble) {
	a.trouble[b.number] |= t
	b.trouble[a.number] |= t
	s.troubled = true
}

// silence picks the length of a silence that the given hosts are part of.
func (s *schedule) silence(hosts ...*host) time.Duration {
	d := s.upTo(oneOf(s, 0, 5*s.Net.Delay, 5*s.Net.Delay, time.Second, 20*time.Second))
	for _, h := range hosts {
		h.silence += d
	}
	s.troubled = true
	return d
}

func (s *schedule) reset(e *endpoint) {
	if q := s.otherProcess(e); q != nil {
		d := s.silence(e.seat.host, q.host)
		s.note("reset between hosts %d and %d, known within %v", e.seat.host.number, q.host.number, d)
		s.mark(e.seat.host, q.host, broken)
		e.process.Reset(q.Process, d)
	}
}

func (s *schedule) refuse(e *endpoint) {
	if q := s.otherProcess(e); q != nil {
		s.note("host %d refuses host %d", q.host.number, e.seat.host.number)
		s.mark(e.seat.host, q.host, broken)
		e.process.Refuse(q.Process)
	}
}

func (s *schedule) cut(e *endpoint) {
	if q := s.otherProcess(e); q != nil {
		d, both := s.silence(e.seat.host, q.host), s.chance(70)
		s.note("cut from host %d to %d for %v, and back: %v", e.seat.host.number, q.host.number, d, both)
		if e.process.Cut(q.Process, d); both {
			q.Cut(e.process.Process, d)
		}
	}
}

// outage cuts a link for so long that whatever waits on it must fail meanwhile.
func (s *schedule) outage(e *endpoint) {
	q := s.otherProcess(e)
	if q == nil || s.timeout == 0 || e.av == nil {
		return
	}
	d := s.timeout*5/4 + quiet
	s.note("outage between hosts %d and %d", e.seat.host.number, q.host.number)
	e.seat.host.silence += d
	s.mark(e.seat.host, q.host, silenced)
	e.process.Cut(q.Process, d)
	q.Cut(e.process.Process, d)
	waiting := slices.Clone(e.pending)
	s.Sleep(d - quiet/2)
	s.reap(e.process, math.MaxInt)
	for _, o := range waiting {
		if !o.ended && o.peer != nil && o.peer.host == q.host {
			fail("%v has outlasted the peer timeout", o)
		}
	}
}

func (s *schedule) stop(e *endpoint) {
	if p := e.process; !p.dead {
		d := s.silence(p.host)
		s.note("host %d stops for %v", p.host.number, d)
		p.Stop(d)
	}
}

// idle lets timers run out.
func (s *schedule) idle(*endpoint) { s.Sleep(s.upTo(oneOf(s, 3*time.Millisecond, 12*time.Second))) }

func (s *schedule) kill(e *endpoint) {
	p := e.process
	if p.dead {
		return
	}
	d := s.silence(p.host)
	s.note("host %d dies, known after %v", p.host.number, d)
	p.dead = true
	p.Kill(d)
	for _, e := range s.endpoints {
		if e.process == p && e.phase != closed {
			e.unsure = true
			e.seat.trouble |= broken
			s.close(e)
		}
	}
}

// restart puts a new RDM endpoint at the name of one that has gone.
func (s *schedule) restart(*endpoint) {
	for _, at := range s.seats {
		if e := at.holder; at.partner == nil && (e.process.dead || e.left) && !at.host.process.Stopped() {
			if at.host.process.dead {
				s.spawn(at.host)
			}
			at.trouble |= replaced
			s.troubled = true
			s.open(at)
			return
		}
	}
}

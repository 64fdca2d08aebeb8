package soak

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/weft-fabric/weft/cmd/weft/internal/child"
)

// An event is a member's report, or the end of them.
type event struct {
	report
	who   id
	ended bool
}

func (s *supervisor) read(who id, p *child.Process) {
	for reports, ended := json.NewDecoder(p.Out), false; !ended; {
		var r report
		ended = reports.Decode(&r) != nil
		select {
		case s.events <- event{r, who, ended}:
		case <-s.ctx.Done():
			return
		}
	}
}

// handleUntil handles events until the time is up or, unless it is nil, done says so.
func (s *supervisor) handleUntil(d time.Duration, done func() bool) {
	for timer, over := time.After(d), false; !over && s.ctx.Err() == nil && (done == nil || !done()); {
		select {
		case e := <-s.events:
			s.handle(e)
		case <-timer:
			over = true
		case <-s.ctx.Done():
		}
		s.result.Seconds = time.Since(s.began).Round(time.Millisecond).Seconds()
		s.Progress(&s.result)
	}
}

func (s *supervisor) alive(who id) bool { return s.order.IDs[who.seat()] == who }

func (s *supervisor) handle(e event) {
	s.result.add(e.Traffic)
	switch {
	case e.ended && s.alive(e.who):
		s.fault(Failed, fmt.Sprintf("%s ended by itself (%s)", e.who, s.seats[e.who.seat()].Stop()))
	case e.Answers != 0 && s.alive(e.who):
		s.rounds[e.who.seat()][e.Peer.seat()] = e.Answers
	case e.Usage != nil:
		s.samples = append(s.samples, *e.Usage)
	case e.Fault != nil && (e.Fault.Kind != Failed || s.alive(e.Peer)): // what fails with a dead peer is no fault
		s.fault(e.Fault.Kind, fmt.Sprintf("%s with %s: %s", e.who, e.Peer, e.Fault.Reason))
	}
}

// fault reports one. Those that are fatal end the soak, unless they come of its having ended.
func (s *supervisor) fault(kind Kind, reason string) {
	if kind == Failed || kind == Hung {
		if s.ctx.Err() != nil {
			return
		}
		defer s.stop()
	}
	s.result.Faults[kind]++
	s.Fault(Fault{kind, reason})
}

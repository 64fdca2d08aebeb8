package soak

import (
	"context"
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

func (s *supervisor) read(ctx context.Context, who id, p *child.Process) {
	for reports := json.NewDecoder(p.Out); ; {
		e := event{who: who}
		e.ended = reports.Decode(&e.report) != nil
		select {
		case s.events <- e:
		case <-ctx.Done():
			return
		}
		if e.ended {
			return
		}
	}
}

// step handles one event, unless the timer comes first.
func (s *supervisor) step(ctx context.Context, timer <-chan time.Time) (timed bool, err error) {
	select {
	case e := <-s.events:
		err = s.handle(ctx, e)
	case <-timer:
		timed = true
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.result.Seconds = time.Since(s.began).Round(time.Millisecond).Seconds()
	s.Progress(&s.result)
	return timed, err
}

func (s *supervisor) alive(who id) bool { return s.order.IDs[who.seat()] == who }

func (s *supervisor) handle(ctx context.Context, e event) error {
	s.result.add(e.Traffic)
	switch {
	case e.ended && s.alive(e.who):
		return s.fatal(ctx, Failed, fmt.Sprintf("%s ended by itself (%s)", e.who, s.seats[e.who.seat()].Stop()))
	case e.Round != nil && s.alive(e.who):
		s.rounds[e.who.seat()][e.Round.Peer.seat()] = e.Round.Serial
	case e.Usage != nil:
		s.samples = append(s.samples, *e.Usage)
	case e.Fault != nil:
		reason := fmt.Sprintf("%s with %s: %s", e.who, e.Fault.Peer, e.Fault.Detail)
		if e.Fault.Kind != Failed {
			s.fault(e.Fault.Kind, reason)
		} else if s.alive(e.Fault.Peer) {
			return s.fatal(ctx, Failed, reason)
		}
	}
	return nil
}

func (s *supervisor) fault(kind Kind, reason string) {
	s.result.Faults[kind]++
	s.Fault(Fault{kind, reason})
}

// fatal reports a fault that ends the soak, unless it comes of ctx having ended.
func (s *supervisor) fatal(ctx context.Context, kind Kind, reason string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.fault(kind, reason)
	return errFatal
}

package simulation

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

func (s *schedule) shutdown(e *endpoint) {
	s.call(e, func() *op {
		e.phase, e.left, s.troubled = draining, true, true
		e.seat.trouble |= parted
		return s.newOp(shuttingDown, e, nil, 0)
	}, func(ctx context.Context, _ *op) (entry engine.Entry) {
		if err := e.Shutdown(ctx); err != nil {
			entry.Err = &engine.Failure{Err: err}
		}
		return entry
	})
}

func (s *schedule) wasShutDown(o *op) {
	if o.failure != nil && (!o.canceled || !errors.Is(o.failure.Err, context.Canceled)) {
		s.reportedLoss(o.e, o.failure.Err)
	}
}

func (s *schedule) close(e *endpoint) {
	s.closes++
	e.process.Go(func() {
		defer func() { s.closes-- }()
		if e.phase >= closing {
			return
		}
		s.note("%v closes", e)
		e.phase, e.left, s.troubled = closing, true, true
		e.seat.trouble |= parted
		for _, at := range s.seats {
			if _, err := e.Path(e.handles[at]); err != nil {
				e.unmet = append(e.unmet, at)
			}
		}
		start := s.Now()
		err := e.Close()
		took := s.Now() - start
		s.note("%v has closed: %v", e, err)
		if took > e.cfg.Linger+e.seat.host.silence+quiet {
			fail("%v took %v to close", e, took)
		}
		if took >= e.cfg.Linger {
			e.seat.trouble |= broken
		}
		if err != nil {
			s.reportedLoss(e, err)
		}
		s.reap(e.process, math.MaxInt)
		if i := slices.IndexFunc(e.pending, func(o *op) bool { return !o.blocking }); i >= 0 {
			fail("%v has outlived its endpoint", e.pending[i])
		}
		if stats := e.Stats(); len(stats.Peers) != 0 || stats.BudgetUsed != 0 {
			fail("%v has closed, and still holds something: %+v", e, stats)
		}
		e.phase = closed
	})
}

// reportedLoss checks that e had cause for the error that it left with.
func (s *schedule) reportedLoss(e *endpoint, err error) {
	if !errors.Is(err, errno.IO) || !e.unsure && !s.mayHaveLost(e) {
		fail("%v left with %v", e, err)
	}
	e.unsure = true
}

func (s *schedule) mayHaveLost(e *endpoint) bool {
	return e.phase == closing && e.cfg.Linger < time.Second || slices.ContainsFunc(s.ops, func(o *op) bool {
		if o.e != e || o.kind == receiving || o.peer == nil {
			return false
		}
		// An injected operation cannot be canceled, and may be stuck behind a full budget.
		return o.is(engine.Inject) || e.troubleWith(o.peer) != 0 || e.seat.host.silence+o.peer.host.silence > e.cfg.Linger/2
	})
}

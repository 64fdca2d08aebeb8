package check

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weft-fabric/weft"
)

const (
	// spinFor is how long a side polls before it suspects that the other needs its core.
	spinFor = time.Millisecond
	nap     = 50 * time.Microsecond
)

// until asks done over and over.
func (s *side) until(step string, done func() bool) {
	for start := time.Now(); s.err == nil && !done(); s.check(step, s.ctx.Err()) {
		if s.Progress == idle || time.Since(start) > spinFor {
			time.Sleep(nap)
		}
	}
}

// pollUntil is until with progress, unless nobody is to poll. It takes no completion.
func (s *side) pollUntil(step string, done func() bool) {
	s.until(step, func() bool {
		if s.Progress != idle {
			s.cq.Poll(nil)
		}
		return done()
	})
}

// drained reports whether every posted operation has ended. It makes no progress.
func (s *side) drained() bool {
	info := s.ep.Info()
	sends, recvs := s.ep.Room()
	return sends == info.Tx.Size && recvs == info.Rx.Size
}

// await sees all that has been started to its end, by the case's mode of
// progress, and checks how it ended.
func (s *side) await() {
	if s.returned != nil && s.err == nil {
		s.check("blocking call", <-s.returned)
		s.returned = nil
	}
	if s.Progress == idle {
		s.until("wait with nobody polling", s.drained)
	} else if s.Completion == counter {
		s.awaitCounters()
	}
	for len(s.due) > 0 && s.err == nil {
		got := s.next()
		i := slices.IndexFunc(s.due, func(want weft.Completion) bool { return want.Context == got.Context })
		if i < 0 {
			s.check("completion", stray(got))
			return
		}
		s.check("completion", compare(got, s.due[i]))
		s.due = slices.Delete(s.due, i, i+1)
	}
}

func (s *side) awaitCounters() {
	for _, event := range events {
		c, threshold, step := s.counters[event], s.counts[event].successes, "wait for the counter of "+event.String()
		switch {
		case threshold == 0 || s.err != nil:
		case s.Progress == wait && s.counts[event].failures == 0: // a failure would end the wait
			s.check(step, c.Wait(s.ctx, threshold))
		default:
			s.until(step, func() bool { return c.Value() >= threshold })
		}
	}
}

// next returns the next completion.
func (s *side) next() weft.Completion {
	const step = "wait for a completion"
	var got [1]weft.Completion
	switch s.Progress {
	case wait:
		_, err := s.cq.Wait(s.ctx, got[:])
		s.check(step, err)
	case descriptor:
		for s.check(step, s.awaitDescriptor()) && s.cq.Poll(got[:]) == 0 {
			s.check(step, s.ctx.Err())
		}
	default:
		s.until(step, func() bool { return s.cq.Poll(got[:]) == 1 })
	}
	return got[0]
}

func (s *side) awaitDescriptor() error {
	fd, err := s.cq.WaitFD()
	if err == nil {
		err = s.cq.TryWait()
	}
	switch {
	case errors.Is(err, weft.ErrAgain):
		return nil
	case err != nil:
		return err
	}
	return awaitReadable(s.ctx, fd)
}

func stray(c weft.Completion) error {
	if c.Err != nil {
		return c.Err
	}
	return fmt.Errorf("one that is not due: %s, context %#x, length %d", c.Flags, c.Context, c.Len)
}

package check

import (
	"context"
	"errors"
	"fmt"

	"github.com/weft-fabric/weft"
)

// A call is an operation in both of its forms.
type call struct {
	name  string
	event weft.Flags // that it counts as
	post  func(*weft.Op) error
	block func(context.Context, *weft.Op) (weft.Message, error)
}

// start begins an operation in the case's style. It is to end as want says, whose
// Err is nil, an Errno or a BlockError of one. Await sees to that.
func (s *side) start(c call, op weft.Op, want weft.Completion) {
	if s.err != nil {
		return
	}
	op.Peer, op.Flags = s.peer, op.Flags|s.Completion.flags(c.event)
	if s.Completion == blocking {
		s.startBlocking(c, op, want)
		return
	}
	if s.contexts++; op.Context == 0 {
		op.Context = s.seed + s.contexts
	}
	want.Context = op.Context
	s.check("post "+c.name, c.post(&op))
	s.count(c.event, want.Err != nil)
	if s.Completion != counter || want.Err != nil {
		s.due = append(s.due, want)
	}
}

// startBlocking makes the call on a goroutine, since it may not return until the
// script has gone on. One is under way at a time.
func (s *side) startBlocking(c call, op weft.Op, want weft.Completion) {
	returned := make(chan error, 1)
	s.returned = returned
	s.calls.Go(func() {
		got := want
		msg, err := c.block(s.ctx, &op)
		if got.Err = err; c.event == weft.Recv {
			got.Message = msg
		}
		returned <- compare(got, want)
	})
}

// refuse makes a call that is to fail at once with code.
func (s *side) refuse(c call, op weft.Op, code weft.Errno) {
	if op.Peer = s.peer; s.err == nil {
		s.check("post "+c.name, compareErrors(c.post(&op), code))
	}
}

// count notes an event that a counter is to show.
func (s *side) count(event weft.Flags, failed bool) {
	n := s.counts[event]
	if failed {
		n.failures++
	} else {
		n.successes++
	}
	s.counts[event] = n
}

// compare says how a completion is not the one wanted.
func compare(got, want weft.Completion) error {
	if err := compareErrors(got.Err, want.Err); err != nil {
		return err
	}
	describe := func(m weft.Message) string {
		return fmt.Sprintf("{%s, length %d, overflow %d, tag %#x, data %#x, from %d}", m.Flags, m.Len, m.Overflow, m.Tag, m.Data, m.From)
	}
	g, w := got.Message, want.Message
	switch {
	case g.Flags != w.Flags || g.Len != w.Len || g.Overflow != w.Overflow || g.Tag != w.Tag || g.Data != w.Data || g.From != w.From:
		return fmt.Errorf("got %s instead of %s", describe(g), describe(w))
	case len(w.Buf) > 0 && (len(g.Buf) != len(w.Buf) || &g.Buf[0] != &w.Buf[0]):
		return errors.New("it points to other bytes than those received")
	}
	return nil
}

func compareErrors(got, want error) error {
	if w, ok := errors.AsType[*weft.BlockError](want); ok && got != nil {
		if g, ok := errors.AsType[*weft.BlockError](got); !ok || g.Index != w.Index {
			return fmt.Errorf("%w, instead of %w", got, want)
		}
		want = w.Err
	}
	switch {
	case want == nil:
		return got
	case got == nil:
		return fmt.Errorf("success instead of %w", want)
	case !errors.Is(got, want):
		return fmt.Errorf("%w, instead of %w", got, want)
	}
	// Of the failures that cases provoke, only truncation has an effect.
	if e, ok := errors.AsType[*weft.Error](got); ok && e.Committed != errors.Is(want, weft.ErrTruncated) {
		return fmt.Errorf("%w, with Committed %t", got, e.Committed)
	}
	return nil
}

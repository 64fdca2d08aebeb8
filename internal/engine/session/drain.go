package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
)

// ErrLeftOurselves ends what depends on a connection that its own endpoint has taken leave on.
var ErrLeftOurselves = errno.Shutdown.With("only the connection, since this endpoint has shut down")

// A departure is an endpoint's way to having no connection.
type departure struct {
	draining list.List[Conn]  // have ended, but their links have yet to
	standing int              // connections that stay only for a claimed message
	drainers []*progress.Wait // wait for there to be no others
	lost     error            // why it cannot vouch for what was sent
}

// Leave moves on to a later phase. It refuses new peers, and has each connection take leave once it is idle.
func (s *Set) Leave(p Phase) {
	s.phase = p
	s.stopListening()
	s.inquiries.End()
	for c := range s.conns.All {
		c.leaving = true
		c.setStanding(false)
		c.Schedule()
		c.Watch()
	}
}

// Linger follows Leave. It gives the connections their time to end by themselves, and then ends them.
func (s *Set) Linger() {
	ctx, cancel := s.w.Within(s.cfg.Linger)
	defer cancel()
	s.AwaitDrained(ctx)
	late := errno.TimedOut.With(fmt.Sprintf("not confirmed within %v", s.cfg.Linger))
	for !s.conns.Empty() {
		s.conns.First().End(late)
	}
	s.inquiries.End()
	for c := range s.draining.All {
		c.Link.Close()
		c.drainEnded(late)
	}
	if s.rails != nil {
		s.rails.Close()
	}
	s.room.Close()
}

// Close forgets the peers, once no connection or message is left. Those at rest end with err.
func (s *Set) Close(err error) {
	for _, p := range s.resting {
		s.endRest(p, err)
	}
	s.handles.Close(s.w.Loop, s.dropHandle)
	s.directory = directory{}
}

// Lose notes, while s is leaving, that a peer may not get all that was sent to it.
func (s *Set) Lose(name string, err error) {
	if s.phase != Running && s.lost == nil {
		s.lost = errno.IO.Wrap(fmt.Errorf("messages to %s may be lost: %w", name, err))
	}
}

// TakeLoss returns the first that Lose has noted, once.
func (s *Set) TakeLoss() (err error) {
	err, s.lost = s.lost, nil
	return err
}

// closeLink closes the link of c, which ends with err. No kernel sees to the rest
// of a Drainer's stream, so its endpoint does not close before it is through. Rails must also
// get their end across, which the peer could not tell from their failure.
func (c *Conn) closeLink(err error) {
	if !c.handler.HasSent() && c.bond == nil || !errors.Is(err, errno.Shutdown) {
		c.Link.Close()
	} else if c.Link.Drain(c.drainEnded) {
		c.set.draining.Push(&c.inDraining, c)
	}
}

func (c *Conn) drainEnded(err error) {
	s := c.set
	if s.draining.Remove(&c.inDraining); err != nil && c.handler.HasSent() {
		s.Lose(c.name, err)
	}
	s.checkDrained()
}

func (s *Set) isDrained() bool { return s.room.Len() == s.standing && s.draining.Empty() }

// checkDrained ends the waits for s to be drained, if it is.
func (s *Set) checkDrained() {
	if s.isDrained() {
		s.endWaits(s.drainers)
	}
}

func (s *Set) endWaits(waits []*progress.Wait) {
	for _, wait := range waits {
		s.w.End(wait)
	}
}

// awaitEnd waits among waits, and reports false if ctx ends first.
func (s *Set) awaitEnd(ctx context.Context, waits *[]*progress.Wait) bool {
	wait := new(progress.Wait)
	*waits = append(*waits, wait)
	defer func() { *waits = slices.DeleteFunc(*waits, func(other *progress.Wait) bool { return other == wait }) }()
	return s.w.Await(ctx, wait)
}

// AwaitDrained waits until s has no connection, and reports false if ctx ends first.
func (s *Set) AwaitDrained(ctx context.Context) bool {
	for c := range s.conns.All {
		// A provisional connection stays, since the peer may have sent on it already.
		// So does one whose request is out, unless nothing more can be received.
		if c.state == dialing && !c.handler.HasUnbegun() && (s.phase == Closing || !c.requested()) {
			c.End(errno.Shutdown)
		}
	}
	return s.isDrained() || s.awaitEnd(ctx, &s.drainers)
}

package soak

import (
	"context"
	"math/rand/v2"
	"time"
)

// An upset stops a member for a while, or kills one, or does both at once.
type upset struct {
	stop, kill bool
	again      bool // the successor is killed too, while the others connect to it
}

// upsets take turns, so that even a short soak has each. Their victims and times are random.
var upsets = []upset{{stop: true, kill: true}, {kill: true}, {stop: true}, {kill: true, again: true}}

func (s *supervisor) disturb(ctx context.Context, u upset) error {
	if err := s.pass(ctx, rand.N(300*time.Millisecond)); err != nil {
		return err
	}
	if p := s.seats[rand.N(Members)]; u.stop && p.Pause() {
		defer p.Resume()
		s.result.Stops++
		if err := s.pass(ctx, rand.N(200*time.Millisecond)); err != nil {
			return err
		}
	}
	if !u.kill {
		return nil
	}
	seat := anchor + 1 + rand.N(Members-1)
	if err := s.replace(ctx, seat); err != nil || !u.again {
		return err
	}
	s.announce()
	if err := s.pass(ctx, rand.N(20*time.Millisecond)); err != nil {
		return err
	}
	return s.replace(ctx, seat)
}

// replace kills a member, and starts its successor at the same address.
func (s *supervisor) replace(ctx context.Context, seat int) error {
	s.order.IDs[seat] += Members
	s.seats[seat].Kill()
	s.result.Kills++
	if err := s.start(ctx, s.order.IDs[seat], s.order.Addrs[seat]); err != nil {
		return s.fatal(ctx, Failed, err.Error())
	}
	s.result.Restarts++
	return nil
}

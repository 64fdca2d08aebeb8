package soak

import (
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

func (s *supervisor) disturb(u upset) {
	s.handleUntil(rand.N(300*time.Millisecond), nil)
	if p := s.seats[rand.N(Members)]; u.stop && s.ctx.Err() == nil && p.Pause() {
		defer p.Resume()
		s.result.Stops++
		s.handleUntil(rand.N(200*time.Millisecond), nil)
	}
	seat := anchor + 1 + rand.N(Members-1)
	if u.kill {
		s.replace(seat)
	}
	if u.again {
		s.announce()
		s.handleUntil(rand.N(20*time.Millisecond), nil)
		s.replace(seat)
	}
}

// replace kills a member, and starts its successor at the same address.
func (s *supervisor) replace(seat int) {
	if s.ctx.Err() != nil {
		return
	}
	s.order.IDs[seat] += Members
	s.seats[seat].Kill()
	s.result.Kills++
	if err := s.start(s.order.IDs[seat], s.order.Addrs[seat]); err != nil {
		s.fault(Failed, err.Error())
	} else {
		s.result.Restarts++
	}
}

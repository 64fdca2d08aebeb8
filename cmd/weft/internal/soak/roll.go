package soak

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// tick is the unit of a timeout. Counting ticks leaves out the time that the
// supervisor itself spends stopped.
const tick = 100 * time.Millisecond

// announce tells the members who is alive.
func (s *supervisor) announce() {
	s.order.Serial++
	for seat := range Members {
		s.order.Self = s.order.IDs[seat]
		s.tell(seat, s.order)
	}
}

func (s *supervisor) tell(seat int, o order) {
	_ = json.NewEncoder(s.seats[seat].In).Encode(o) // its reader notices if it is gone
}

// callRoll waits until each member has made a new round with each other one, and
// then measures the anchor. Nobody gets to a new peer before every operation with
// the dead one has ended, so this finds every hang.
func (s *supervisor) callRoll() {
	s.announce()
	s.await(s.missingRounds)
	had := len(s.samples)
	s.tell(anchor, order{Measure: true})
	s.await(func() string {
		if len(s.samples) > had {
			return ""
		}
		return "measurement of " + s.order.IDs[anchor].String()
	})
}

func (s *supervisor) missingRounds() string {
	var pairs []string
	for seat, who := range s.order.IDs {
		for other, peer := range s.order.IDs {
			if other != seat && s.rounds[seat][other] != s.order.Serial {
				pairs = append(pairs, fmt.Sprintf("round of %s with %s", who, peer))
			}
		}
	}
	return strings.Join(pairs, ", ")
}

// await handles events until nothing is missing.
func (s *supervisor) await(missing func() string) {
	done := func() bool { return missing() == "" }
	for waited := time.Duration(0); s.ctx.Err() == nil && !done(); waited += tick {
		if waited >= s.Timeout {
			s.fault(Hung, fmt.Sprintf("not ended after %s: %s", s.Timeout, missing()))
		}
		s.handleUntil(tick, done)
	}
}

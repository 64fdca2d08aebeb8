// Package pace chooses between reading a long message from its sender's memory and having it streamed.
package pace

import "time"

// A Way is how an exported message gets here.
type Way uint8

// The ways.
const (
	Pulled   Way = iota // one copy, by a system call
	Streamed            // two copies, by both processes at once
)

const (
	// trialLength is how many messages go the other way in a trial. The better
	// counts, since the first may find its memory cold.
	trialLength = 2
	// trialGap is the least time between trials. It grows so that what they lose
	// stays within one part in trialShare.
	trialGap   = 20 * time.Millisecond
	trialShare = 100
	// settleAfter is how many messages go a way before it is judged.
	settleAfter = 8
)

// A Pace finds the faster way for messages of about one size. Which it is depends
// on the caches that the two processes share and on how busy the sender is, and
// both change, so the other way is tried now and then. It is handed the time.
type Pace struct {
	best Way
	cost float64 // of best, in nanoseconds a byte
	seen int

	trials    int // messages left in the trial
	trialCost float64
	trialLoss time.Duration
	due       time.Duration
}

// Choose returns the way for the next message.
func (p *Pace) Choose(now time.Duration) Way {
	if p.trials == 0 && p.seen >= settleAfter && now >= p.due {
		p.trials, p.trialCost, p.trialLoss = trialLength, 0, 0
	}
	if p.trials > 0 {
		return 1 - p.best
	}
	return p.best
}

// Record notes that n bytes came by w in the time from start to now.
func (p *Pace) Record(w Way, n int, start, now time.Duration) {
	cost := float64(now-start) / float64(n)
	switch {
	case w == p.best && p.seen == 0:
		p.cost, p.seen = cost, 1
	case w == p.best:
		// One interruption should not count for much, but a stall calls for a trial.
		if p.seen++; w == Streamed && cost > 8*p.cost {
			p.due = 0
		}
		p.cost += (min(cost, 2*p.cost) - p.cost) / 4
	case p.trials > 0:
		if p.trialCost == 0 || cost < p.trialCost {
			p.trialCost = cost
		}
		p.trialLoss += time.Duration((cost - p.cost) * float64(n))
		if p.trials--; p.trials > 0 {
			return
		}
		if p.due = now + max(trialGap, trialShare*p.trialLoss); p.trialCost < 0.9*p.cost {
			p.best, p.cost, p.due = w, p.trialCost, now+trialGap
		}
	}
}

package reliable

import "time"

// A burst is what the rate allows in burstTime, which covers a late timer, or at least minBurst packets.
const (
	burstTime = 1500 * time.Microsecond
	minBurst  = 4
)

// A pacer spreads a window over a round trip.
type pacer struct {
	credit   float64
	filledAt Time
}

// next returns when a packet may go, or zero for now.
func (p *pacer) next(now Time, rate float64, packet int) Time {
	if now != p.filledAt {
		p.credit = min(p.credit+rate*(now-p.filledAt).Seconds(), max(rate*burstTime.Seconds(), float64(minBurst*packet)))
		p.filledAt = now
	}
	if p.credit >= 0 {
		return 0
	}
	return now + 1 + Time(-p.credit/rate*float64(time.Second))
}

func (p *pacer) spend(n int) { p.credit -= float64(n) }

package reliable

import (
	"time"

	"github.com/weft-fabric/weft/internal/wire"
)

// A burst is what the rate allows in burstTime, which covers a late timer, or at least minBurst bytes.
const (
	burstTime = 1500 * time.Microsecond
	minBurst  = 4 * ethernetPacket
)

// quantum returns how much goes at a time, however low the rate. A packet by itself costs the hosts nearly as much
// as a whole burst, and a path that short has no slow link. It halves with each step of the round trip, as in Linux's TCP.
func quantum(least time.Duration) int {
	const step = 512 * time.Microsecond
	return (wire.MaxPacket - ethernetPacket) >> min(least/step, 16)
}

// A pacer spreads a window over a round trip.
type pacer struct {
	credit   float64
	filledAt Time
	left     int // of the present turn
}

// next is for when nothing is left of a turn. It returns when another may begin, or zero for now.
func (p *pacer) next(now Time, rate float64, turn int) Time {
	if now != p.filledAt {
		p.credit = min(p.credit+rate*(now-p.filledAt).Seconds(), max(rate*burstTime.Seconds(), minBurst))
		p.filledAt = now
	}
	if p.credit < 0 {
		return now + 1 + Time(-p.credit/rate*float64(time.Second))
	}
	p.left = turn
	return 0
}

func (p *pacer) spend(n int) { p.credit, p.left = p.credit-float64(n), max(p.left-n, 0) }

// isSpent reports whether the next packet will have to wait.
func (p *pacer) isSpent() bool { return p.left == 0 && p.credit < 0 }

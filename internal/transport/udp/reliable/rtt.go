package reliable

import "time"

// granularity is the least that a timer adds to a round trip.
const granularity = 200 * time.Microsecond

// rtt estimates the round-trip time.
type rtt struct{ least, last, smoothed, variation time.Duration }

// sample takes a measurement, of which the peer says that it waited for delay.
func (r *rtt) sample(d, delay time.Duration) {
	if d = max(d, time.Microsecond); r.smoothed == 0 {
		*r = rtt{d, d, d, d / 2}
		return
	}
	r.least = min(r.least, d)
	r.last = max(d-delay, r.least)
	r.variation += ((r.smoothed - r.last).Abs() - r.variation) / 4
	r.smoothed += (r.last - r.smoothed) / 8
}

// timeout returns how long an acknowledgement that is not delayed may take.
func (r *rtt) timeout() time.Duration { return r.smoothed + max(4*r.variation, granularity) }

// lossDelay returns how long a packet may take that a later one has overtaken.
func (r *rtt) lossDelay() time.Duration { return max(max(r.smoothed, r.last)*9/8, granularity) }

package bench

import (
	"math"
	"slices"
	"time"
)

// maxLaps bounds the memory for samples. A longer pass is sampled evenly.
const maxLaps = 1 << 20

var epoch = time.Now()

// now reads the monotonic clock alone, at half the cost of time.Now.
func now() time.Duration { return time.Since(epoch) }

// laps times a pass, and its iterations with one reading of the clock each.
// That reading may come anywhere in the iteration, if always at the same place.
type laps struct {
	samples     []time.Duration
	shift       uint // one iteration in 1<<shift is kept
	began, last time.Duration
}

// newLaps has room for count iterations to be marked, which may be none. It keeps
// them in store, which is maxLaps long unless there are none.
func newLaps(count int, store []time.Duration) *laps {
	l := new(laps)
	for (count-1)>>l.shift >= maxLaps {
		l.shift++
	}
	l.samples = store[:(count-1)>>l.shift+1]
	for i := range l.samples {
		l.samples[i] = -1 // takes the page faults now
	}
	return l
}

func (l *laps) start() {
	l.began = now()
	l.last = l.began
}

func (l *laps) mark(i int) {
	t := now()
	l.samples[i>>l.shift], l.last = t-l.last, t
}

// stop returns the time since start.
func (l *laps) stop() time.Duration {
	t := now()
	if l.shift == 0 && len(l.samples) > 0 {
		// What came before the first mark and after the last make one lap.
		l.samples[0] += t - l.last
	}
	return max(t-l.began, 1) // some clocks are coarse
}

// percentile returns the lap that p percent of them do not exceed.
func (l *laps) percentile(p float64) time.Duration {
	slices.Sort(l.samples)
	return l.samples[int(math.Ceil(p*float64(len(l.samples))/100))-1]
}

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

// laps times a pass by the clock, and its iterations with one reading of [ticks] each.
// That reading may come anywhere in the iteration, if always at the same place.
type laps struct {
	samples     []int64
	shift       uint // one iteration in 1<<shift is kept
	began       time.Duration
	first, last int64
	tick        float64 // in nanoseconds, once stopped
}

// newLaps has room for count iterations to be marked, which may be none. It keeps
// them in store, which is maxLaps long unless there are none.
func newLaps(count int, store []int64) *laps {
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
	l.began, l.first = now(), ticks()
	l.last = l.first
}

func (l *laps) mark(i int) {
	t := ticks()
	l.samples[i>>l.shift], l.last = t-l.last, t
}

// stop returns the time since start.
func (l *laps) stop() time.Duration {
	t, elapsed := ticks(), max(now()-l.began, 1) // some clocks are coarse
	if l.shift == 0 && len(l.samples) > 0 {
		// What came before the first mark and after the last make one lap.
		l.samples[0] += t - l.last
	}
	l.tick = float64(elapsed) / float64(max(t-l.first, 1))
	return elapsed
}

// percentile returns the lap that p percent of them do not exceed.
func (l *laps) percentile(p float64) time.Duration {
	slices.Sort(l.samples)
	lap := l.samples[int(math.Ceil(p*float64(len(l.samples))/100))-1]
	return time.Duration(math.Round(float64(lap) * l.tick))
}

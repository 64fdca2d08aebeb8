package netconn

import (
	"runtime"
	"sync"
	"time"
)

// Go asks its poller for news only when a thread has nothing to run, or after
// 10 ms. A connection whose waits all end within their spin never leaves its
// thread, so one on each thread would keep every parked connection and socket of the
// process waiting that long. They therefore pass through the poller now and then.
const (
	// busyGap is the longest time between two waits that need not have parked.
	busyGap = 2 * spinFor
	// busyFor is how long a run of such waits may last.
	busyFor = 500 * time.Microsecond
)

// A streak is a run of waits in quick succession.
type streak struct{ first, last time.Duration }

var epoch = time.Now()

// extend is called before each wait.
func (s *streak) extend() {
	now := time.Since(epoch)
	if now-s.last > busyGap {
		s.first = now
	} else if now-s.first > busyFor {
		s.first = now
		if crowded(now) {
			turnstile.pass()
		}
	}
	s.last = now
}

// streaks counts those that have run their length since a recent time. None counts twice.
var streaks struct {
	sync.Mutex
	since time.Duration
	count int
}

// crowded counts a streak, and reports whether there is one for every thread.
// Short of that an idle thread waits in the poller, and a pass would only wake it.
func crowded(now time.Duration) bool {
	streaks.Lock()
	defer streaks.Unlock()
	if now-streaks.since >= busyFor {
		streaks.since, streaks.count = now, 0
	}
	streaks.count++
	return streaks.count >= runtime.GOMAXPROCS(0)
}

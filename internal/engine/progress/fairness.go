package progress

import "time"

// Go looks at a program's sockets only when a thread has nothing to run, or every
// 10 ms. A caller whose waits all end while it spins would keep them waiting that long.

const (
	// The spins between looks at the clock double between these while the looks are less than quickLook apart.
	minSpins, maxSpins, quickLook = 8, 128, turnEvery / 8
	// turnEvery spaces out the turns that others get where there is only one thread.
	turnEvery = 250 * time.Microsecond
)

// fairness is what a worker knows of the rest of its program.
type fairness struct {
	spins, between int // since the last look at the clock, and beyond minSpins until the next
	lookedAt       time.Duration
	tickedAt       time.Duration // when others last had a turn
	oneThread      bool
	givingWay      bool // a caller is, and others park so that a thread runs out of work
}

// starvesOthers reports whether they are due another. With several threads they
// are only if even the background goroutine has missed its tick.
func (w *Worker) starvesOthers() bool {
	now := w.Loop.Clock()
	if w.between = min(2*w.between+minSpins, maxSpins-minSpins); now-w.lookedAt > quickLook {
		w.between = 0
	}
	w.spins, w.lookedAt = 0, now
	since := now - w.tickedAt
	if w.polled.Load() {
		return w.oneThread && since > turnEvery || !w.tick.Load() && since > 3*tickEvery
	}
	// Callers that keep parking keep the worker out of polled mode, but not others from spinning.
	if w.sleepers == 0 || since <= turnEvery {
		return false
	}
	w.tickedAt += since
	return w.Loop.HasOneThread()
}

// giveWay releases the lock meanwhile.
func (w *Worker) giveWay() {
	w.givingWay = true
	w.Unlock()
	w.Loop.Yield()
	w.Lock()
	w.givingWay, w.tickedAt = false, w.Loop.Clock()
}

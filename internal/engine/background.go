package engine

import (
	"context"
	"runtime"
	"time"
)

const (
	// dozeTick is how long, give or take one, work can wait after callers stop polling.
	dozeTick = time.Millisecond
	// dozeStreak is how many calls in a row must make progress before dozing pays.
	dozeStreak = 16
	// yieldEvery spaces out the turns that a busy goroutine gives to others.
	yieldEvery = 32
)

// serve is the background goroutine.
func (w *worker) serve() {
	defer close(w.exited)
	sleep := w.loop.NewSleeper(w.step)
	for {
		sleep()
		if w.dozing.Load() && !w.tick.Swap(true) {
			w.loop.SetAlarm(w.loop.Now().Add(dozeTick))
			continue
		}
		w.lock()
		if w.stopped {
			w.mu.Unlock()
			return
		}
		w.watch()
		w.alarmAt = time.Time{}
		w.loop.SetAlarm(w.alarmAt)
		w.tick.Store(true)
		w.progress()
		w.unlock()
	}
}

// step makes progress in the background until there is none to make.
// The lock must not be held.
func (w *worker) step() {
	for round := 1; !w.dozing.Load(); round++ {
		w.lock()
		idle := w.stopped || w.dozing.Load()
		if !idle && w.spinning {
			// The spinner opens the gate when it leaves.
			w.loop.SetGate(false)
			idle = true
		}
		if idle {
			w.mu.Unlock()
			return
		}
		busy := w.sweep()
		if busy = w.progress() || busy; w.served {
			// Nobody else waits for a peer's accesses, and more tend to follow.
			w.served, busy = false, true
			w.spinOn(context.Background(), func() bool { return w.served || w.woke || w.mu.Wanted() })
			if w.sleepers > 0 {
				w.watch() // a caller that has parked meanwhile has left that to the spinner
			}
		}
		if !busy && w.arm() {
			w.unlock()
			return
		}
		yield := w.woke || w.mu.Wanted() || round%yieldEvery == 0
		w.woke = false
		w.mu.Unlock()
		if yield {
			runtime.Gosched()
		}
	}
}

// attend notes that a caller has come to make progress.
func (w *worker) attend() {
	if w.dozing.Load() || w.sleepers > 0 {
		return
	}
	if w.streak++; w.streak < dozeStreak {
		return
	}
	w.dozing.Store(true)
	w.tickedAt, w.oneThread = w.loop.Clock(), w.loop.HasOneThread()
	w.loop.SetGate(false)
	w.disarm()
	w.alarmAt = w.loop.Now().Add(dozeTick)
	w.loop.SetAlarm(w.alarmAt)
}

// watch ends dozing. The alarm of the last tick stays set, and the goroutine
// picks the next one when it rings.
func (w *worker) watch() {
	w.dozing.Store(false)
	w.streak = 0
	w.releasePongs()
}

func (w *worker) arm() bool {
	w.armed = w.backlog.Empty() && w.transport.Arm()
	return w.armed
}

func (w *worker) disarm() {
	w.armed = false
	w.transport.Disarm()
}

// handOver leaves the work to a spinner, to polling callers, or to the goroutine.
func (w *worker) handOver() {
	if w.stopped {
		return
	}
	w.flush()
	if w.spinning || w.dozing.Load() && w.sleepers == 0 {
		return
	}
	if w.dozing.Load() {
		w.watch()
		w.flush()
	}
	if !w.backlog.Empty() || !w.armed && !w.arm() {
		w.loop.Wake()
	}
	w.loop.SetGate(true)
	w.alarmBy(w.loop.NextTimer())
	if !w.held.Empty() {
		w.alarmBy(w.loop.Now().Add(dozeTick))
	}
}

// alarmBy makes the goroutine run at t or earlier, unless t is zero.
func (w *worker) alarmBy(t time.Time) {
	if !t.IsZero() && (w.alarmAt.IsZero() || t.Before(w.alarmAt)) {
		w.alarmAt = t
		w.loop.SetAlarm(t)
	}
}

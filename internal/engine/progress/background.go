package progress

import (
	"context"
	"runtime"
	"time"
)

const (
	// tickEvery is how long, give or take one, work can wait after callers stop polling.
	tickEvery = time.Millisecond
	// pollStreak is how many calls in a row must make progress before polled mode pays.
	pollStreak = 16
	// Beside a sleeper it takes this many, and twice as many after each time that the callers
	// have gone off without parking, which has kept the sleeper waiting for a tick or two.
	sleeperStreak, maxLapses = 256, 12
	// yieldEvery spaces out the turns that a busy goroutine gives to others.
	yieldEvery = 32
)

// serve is the background goroutine.
func (w *Worker) serve() {
	defer close(w.exited)
	sleep := w.Loop.NewSleeper(w.step)
	for {
		sleep()
		if w.polled.Load() && !w.tick.Swap(true) {
			w.Loop.SetAlarm(w.Loop.Now().Add(tickEvery))
			continue
		}
		w.Lock()
		if w.stopped {
			w.mu.Unlock()
			return
		}
		if w.polled.Load() && w.sleepers > 0 {
			w.lapses = min(w.lapses+1, maxLapses)
		}
		w.LeavePolling()
		w.alarmAt = time.Time{}
		w.Loop.SetAlarm(w.alarmAt)
		w.tick.Store(true)
		w.Pass()
		w.Unlock()
	}
}

// step makes progress in the background until there is none to make.
// The lock must not be held.
func (w *Worker) step() {
	for round := 1; !w.polled.Load(); round++ {
		w.Lock()
		idle := w.stopped || w.polled.Load()
		if !idle && w.spinning {
			// The spinner opens the gate when it leaves.
			w.Loop.SetGate(false)
			idle = true
		}
		if idle {
			w.mu.Unlock()
			return
		}
		busy := w.sweep()
		if busy = w.Pass() || busy; w.expecting {
			w.expecting, busy = false, true
			w.spinOn(context.Background(), func() bool { return w.expecting || w.woke || w.mu.Wanted() })
			if w.justParked {
				w.LeavePolling() // a caller that has parked meanwhile has left that to the spinner
			}
		}
		if !busy && w.arm() {
			w.Unlock()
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

// Expect says that work has arrived that no caller waits for, and that more tends to follow.
func (w *Worker) Expect() { w.expecting = true }

// attend notes that a caller has come to make progress.
func (w *Worker) attend() {
	if w.polled.Load() {
		return
	}
	if w.streak++; w.streak < pollStreak || w.sleepers > 0 && w.streak < sleeperStreak<<w.lapses {
		return
	}
	w.polled.Store(true)
	w.justParked, w.Loop.Polled = false, true
	w.tickedAt, w.oneThread = w.Loop.Clock(), w.Loop.HasOneThread()
	w.Loop.SetGate(false)
	w.disarm()
	w.alarmAt = w.Loop.Now().Add(tickEvery)
	w.Loop.SetAlarm(w.alarmAt)
}

// LeavePolling ends polled mode, for a caller that is about to sleep elsewhere. The alarm
// of the last tick stays set, and the goroutine picks the next one when it rings.
func (w *Worker) LeavePolling() {
	w.polled.Store(false)
	w.streak, w.Loop.Polled, w.calm = 0, false, false
	w.releaseDelayed()
}

func (w *Worker) arm() bool {
	w.armed = w.backlog.Empty() && w.Transport.Arm()
	return w.armed
}

func (w *Worker) disarm() {
	w.armed = false
	w.Transport.Disarm()
}

// handOver leaves the work to a spinner, to a caller on its way back, to polling callers, or to the goroutine.
func (w *Worker) handOver() {
	if w.stopped {
		return
	}
	w.flush()
	if w.spinning || w.away > 0 || w.polled.Load() && !w.justParked {
		return
	}
	if w.polled.Load() {
		w.LeavePolling()
		w.flush()
	}
	if w.wokenAt != w.passes+1 && (!w.backlog.Empty() || !w.armed && !w.arm()) {
		w.wokenAt = w.passes + 1
		w.Loop.Wake()
	}
	w.Loop.SetGate(true)
	w.alarmBy(w.Loop.NextTimer())
	if !w.held.Empty() {
		w.alarmBy(w.Loop.Now().Add(tickEvery))
	}
}

// alarmBy makes the goroutine run at t or earlier, unless t is zero.
func (w *Worker) alarmBy(t time.Time) {
	if !t.IsZero() && (w.alarmAt.IsZero() || t.Before(w.alarmAt)) {
		w.alarmAt = t
		w.Loop.SetAlarm(t)
	}
}

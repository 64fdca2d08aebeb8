package progress

import (
	"context"
	"time"

	"github.com/weft-fabric/weft/internal/loop"
)

// A Wait is a goroutine's wait for one event. The zero value has not ended.
type Wait struct {
	Done   bool
	parked bool
	wake   chan struct{} // made when first needed, and kept
}

// End ends x.
func (w *Worker) End(x *Wait) {
	if x.Done = true; x.parked {
		w.unpark(x)
	}
}

func (w *Worker) unpark(x *Wait) {
	x.parked = false
	w.RemoveSleeper()
	w.Woke()
	w.away++
	x.wake <- struct{}{}
}

// Await waits for x to end, and reports false if ctx does first. It releases the lock meanwhile.
func (w *Worker) Await(ctx context.Context, x *Wait) bool {
	if !w.dirty.Empty() {
		w.flush()
	}
	if !x.Done && w.away == 0 && w.maySpin() {
		if w.Pass(); !x.Done {
			w.spinOn(ctx, func() bool { return x.Done })
		}
	}
	return x.Done || w.park(ctx, x)
}

func (w *Worker) park(ctx context.Context, x *Wait) bool {
	if x.wake == nil {
		x.wake = make(chan struct{}, 1)
	}
	x.parked = true
	w.AddSleeper()
	w.Unlock()
	ended := ctx.Done()
	w.Loop.BeforeReceive(x.wake, ended)
	woken := sleep(x.wake, ended)
	if w.Lock(); !x.Done {
		x.parked = false
		w.RemoveSleeper()
		return false
	}
	if w.away--; !woken {
		<-x.wake
	}
	return true
}

// sleep reports whether it was wake that has ended it.
func sleep(wake, ended <-chan struct{}) bool {
	if ended == nil {
		<-wake // at half the cost of a select
		return true
	}
	select {
	case <-wake:
		return true
	case <-ended:
		return false
	}
}

// AddSleeper notes that someone sleeps until progress is made.
func (w *Worker) AddSleeper() {
	w.sleepers++
	w.SleepAgain()
}

// SleepAgain is AddSleeper for one that counts already.
func (w *Worker) SleepAgain() {
	w.streak, w.justParked, w.calm = 0, true, false
	w.ReleaseHeld()
}

// RemoveSleeper undoes AddSleeper.
func (w *Worker) RemoveSleeper() {
	w.sleepers--
	w.justParked = w.justParked && w.sleepers > 0
}

// Woke notes that a goroutine has been made runnable.
func (w *Worker) Woke() {
	w.woke = true
	w.Loop.Woken++
}

// HasCompany reports whether other goroutines are about to use w. Beside one that waits for
// messages they may be its handlers, of which nothing shows but whether waiting for them has paid.
func (w *Worker) HasCompany() bool {
	return w.away > 0 || w.mu.Wanted() || (w.spinning || w.sleepers > 0) && !w.gathers.skips()
}

// Gather lets other goroutines add their sends to t's next write, if that is held, and
// then makes it unless x has ended. It releases the lock meanwhile.
func (w *Worker) Gather(t *Task, x *Wait) {
	if !w.held.Has(&t.inHeld) {
		return
	}
	w.away++
	w.gathers.judge(w.mu.Yield()) // nothing has to be handed over, since this caller is sure to come back
	if w.away--; !x.Done {
		w.ReleaseHeld()
	}
}

// Within returns a context that ends after d by the loop's clock. Its cancel
// function needs the lock.
func (w *Worker) Within(d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	timer := new(loop.Timer)
	if w.Loop.After(timer, d, cancel); d <= 0 {
		cancel()
	}
	return ctx, func() {
		w.Loop.Stop(timer)
		cancel()
	}
}

package progress

import (
	"context"
	"runtime"
	"time"

	"github.com/weft-fabric/weft/internal/sys"
)

// All spinning goes by this file. A spinner may be in the way of three others:
//
//   - a goroutine that wants the lock, or that it has woken. It lets that run at once.
//   - a goroutine that its caller has just made runnable, such as the handler of a request.
//     Nothing shows that, so it tries a yield now and then, and goes on while they pay.
//   - a process on the same core, which may be the very one that it waits for. It yields the
//     core once it has been idle for a while, and at every look while that lets another run.

const (
	// spinFor bounds a spin that finds no work. It outlasts a peer's wake-up, so
	// that two sides that have both parked can get back to spinning.
	spinFor = 150 * time.Microsecond
	// yieldAfter is when a spinner starts to suspect that it is in the way.
	yieldAfter = 20 * time.Microsecond
	// yieldAlone is the longest that yielding takes when nobody else wants the core.
	yieldAlone = 3 * time.Microsecond
	// yieldCost is what a yield to another process counts for against spinFor.
	yieldCost = 10 * time.Microsecond
	// slice is about the least that the kernel gives a process that never waits.
	slice = time.Millisecond
	// clockEvery spaces out a spinner's looks at the clock and its context, in passes.
	clockEvery = 32
	// shareFor is how many spins yield between their passes after a yield has let a goroutine use the worker.
	shareFor   = 8
	maxBackoff = 63
)

// A backoff leaves out ever more attempts while they do not pay.
type backoff struct{ skip, next int }

func (b *backoff) skips() bool {
	if b.skip == 0 {
		return false
	}
	b.skip--
	return true
}

func (b *backoff) judge(paid bool) {
	if paid {
		b.next = 0
	} else {
		b.skip, b.next = b.next, min(2*b.next+1, maxBackoff)
	}
}

// A spinner is a worker's memory of whether spinning pays.
type spinner struct {
	spinning bool
	woke     bool // a goroutine has been made runnable, and may need this thread
	away     int  // callers that have been woken or have yielded, and are not back yet
	crowded  bool // the last yield let another process run
	sharing  int  // spins that are still to yield between their passes
	waits    backoff
	trials   backoff // of yields to goroutines
	gathers  backoff // of those before a write

	idlePolls int           // since there was last any work
	idleAt    time.Duration // when that was last a multiple of clockEvery
	yieldedAt time.Duration
}

// Spin makes progress until done, or for as long as that seems worthwhile. It may release the lock
// meanwhile. Once done it leaves no send held, since another caller's may have been reported by then.
func (w *Worker) Spin(ctx context.Context, done func() bool) {
	if w.maySpin() {
		if w.Pass(); !done() {
			w.spinOn(ctx, done)
		}
	}
	if !w.held.Empty() && done() {
		w.ReleaseHeld()
	}
}

// maySpin reports whether a caller that has come to wait is to make progress itself.
func (w *Worker) maySpin() bool {
	if w.givingWay {
		return false
	}
	if w.spins++; w.spins >= minSpins+w.between && w.starvesOthers() {
		w.giveWay()
	}
	if w.spinning || w.stopped {
		return false
	}
	if w.Loop.Hurry = w.sharing > 0; !w.polled.Load() {
		w.attend()
	}
	return true
}

// spinOn is Spin after its first pass.
func (w *Worker) spinOn(ctx context.Context, done func() bool) {
	if w.waits.skips() {
		return
	}
	if w.spinning = true; !w.polled.Load() {
		if w.disarm(); w.costly {
			w.Loop.SetGate(false)
		}
	}
	w.waits.judge(w.spinUntil(ctx, done))
	w.spinning = false
}

// spinUntil reports whether spinning has paid.
func (w *Worker) spinUntil(ctx context.Context, done func() bool) bool {
	var idleSince time.Duration
	moved, tried := true, w.sharing > 0
	if tried {
		w.sharing--
	}
	for pass := 1; !done() && !w.stopped; pass++ {
		if w.woke || w.sharing > 0 || w.mu.Wanted() {
			if w.share(); done() || w.stopped {
				return true
			}
		}
		busy := w.Pass()
		if moved = moved || busy; pass%clockEvery != 0 && (busy || !w.crowded) {
			continue
		}
		t := w.Loop.Clock()
		w.between = 0 // waits are no longer quick
		if w.Loop.RunTimers(); moved {
			idleSince, moved = t, false
		}
		idle := t - idleSince
		switch {
		case ctx.Err() != nil:
			return done()
		case idle > spinFor:
			// Otherwise a goroutine that has waited all this time would get spinning the blame, and no trial.
			if w.share() {
				w.trials = backoff{}
				return true
			}
			return done()
		case busy || !w.crowded && idle <= yieldAfter:
		case w.sharing > 0 && t-w.yieldedAt <= yieldAfter:
			// What would get the core is most often a thread of Go's that looks for work.
		case !tried && idle > yieldAfter:
			if tried = true; !w.trials.skips() {
				w.trials.judge(w.share())
			}
		default:
			w.mu.Unlock() // the thread that gets the core may be one of ours
			sys.Yield()
			w.Lock()
			// A process that computes keeps the core for its whole slice. A sleeper
			// would have been woken ahead of it.
			w.yieldedAt = w.Loop.Clock()
			away := w.yieldedAt - t
			if w.crowded = away > yieldAlone && away < slice; away >= slice {
				w.tick.Store(true)
				w.CatchUp()
				return false
			} else if w.crowded {
				idleSince += max(away-yieldCost, 0) // others have used that time
			}
		}
	}
	return true
}

// share lets other goroutines run, and reports whether one has used w meanwhile.
func (w *Worker) share() bool {
	if w.woke = false; !w.mu.Yield() {
		return false
	}
	w.sharing, w.Loop.Hurry = shareFor, true
	return true
}

// UnlockIdle is Unlock for a poll that has found nothing, whose caller may be spinning.
func (w *Worker) UnlockIdle() {
	w.idlePolls++
	yield := w.idlePolls%clockEvery == 0 && w.onlyPolls()
	if w.MayLeave() {
		w.Leave()
	} else {
		w.Unlock()
	}
	if w.mu.Wanted() {
		runtime.Gosched()
	} else if yield {
		sys.Yield()
	}
}

// onlyPolls reports whether a caller has done nothing else for a while.
func (w *Worker) onlyPolls() bool {
	now, last := w.Loop.Clock(), w.idleAt
	if w.idleAt = now; w.idlePolls == clockEvery || now-last > spinFor {
		w.yieldedAt = now
	}
	if now-w.yieldedAt < yieldAfter {
		return false
	}
	w.yieldedAt = now
	return true
}

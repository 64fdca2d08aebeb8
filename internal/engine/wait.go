package engine

import (
	"context"
	"runtime"
	"time"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
)

const (
	// spinFor bounds a spin that finds no work. It outlasts a peer's wake-up, so
	// that two sides that have both parked can get back to spinning.
	spinFor = 150 * time.Microsecond
	// yieldAfter is when a spinner starts to suspect that its peer wants this core.
	yieldAfter = 20 * time.Microsecond
	// yieldAlone is the longest that yielding takes when nobody else wants the core.
	yieldAlone = 3 * time.Microsecond
	// yieldCost is what a yield to another process counts for against spinFor.
	yieldCost = 10 * time.Microsecond
	// slice is about the least that the kernel gives a process that never waits.
	slice = time.Millisecond
	// clockEvery spaces out a spinner's looks at the clock and its context, in passes.
	clockEvery = 32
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
	waits    backoff

	vainPolls int           // since there was last any work
	vainSince time.Duration // when that was last a multiple of clockEvery
	yieldedAt time.Duration
}

// spin makes progress until done, or for as long as that seems worthwhile.
func (w *worker) spin(ctx context.Context, done func() bool) {
	if w.spins++; w.spins%starveEvery == 0 && w.starvesOthers() {
		w.giveWay()
	}
	if w.spinning || w.stopped {
		return
	}
	w.attend()
	if w.progress(); !done() {
		w.spinOn(ctx, done)
	}
}

// spinOn is spin after its first pass.
func (w *worker) spinOn(ctx context.Context, done func() bool) {
	if w.waits.skips() {
		return
	}
	if w.spinning = true; !w.dozing.Load() {
		if w.disarm(); w.costly {
			w.loop.SetGate(false)
		}
	}
	w.waits.judge(w.spinUntil(ctx, done))
	w.spinning = false
}

// spinUntil reports whether spinning has paid.
func (w *worker) spinUntil(ctx context.Context, done func() bool) bool {
	var idleSince time.Duration
	moved := true
	for pass := 1; !done() && !w.stopped; pass++ {
		if w.woke || w.mu.Wanted() {
			w.woke = false
			w.mu.Unlock()
			runtime.Gosched()
			w.lock()
			if done() || w.stopped {
				return true
			}
		}
		busy := w.progress()
		if moved = moved || busy; pass%clockEvery != 0 && (busy || !w.crowded) {
			continue
		}
		t := w.loop.Clock()
		if w.loop.RunTimers(); moved {
			idleSince, moved = t, false
		}
		if t-idleSince > spinFor || ctx.Err() != nil {
			return done()
		}
		if !busy && (w.crowded || t-idleSince > yieldAfter) {
			sys.Yield()
			// A process that computes keeps the core for its whole slice. A sleeper
			// would have been woken ahead of it.
			away := w.loop.Clock() - t
			if w.crowded = away > yieldAlone && away < slice; away >= slice {
				w.progress()
				return false
			} else if w.crowded {
				idleSince += max(away-yieldCost, 0) // others have used that time
			}
		}
	}
	return true
}

// polledInVain notes a poll that found nothing, and reports whether its caller
// should yield the core: it has done nothing else for a while, so the process that
// it waits for may be the one that it keeps from running.
func (w *worker) polledInVain() bool {
	if w.vainPolls++; w.vainPolls%clockEvery != 0 {
		return false
	}
	now, last := w.loop.Clock(), w.vainSince
	if w.vainSince = now; w.vainPolls == clockEvery || now-last > spinFor {
		w.yieldedAt = now
	}
	if now-w.yieldedAt < yieldAfter {
		return false
	}
	w.yieldedAt = now
	return true
}

// addSleeper notes that someone sleeps until progress is made.
func (w *worker) addSleeper() {
	w.sleepers++
	w.streak = 0
	w.releaseHeld()
}

// rouse notes that a sleeper has been woken.
func (w *worker) rouse() {
	w.sleepers--
	w.woke = true
}

// gather lets other goroutines add their sends to the write that o waits for, and then makes that.
func (w *worker) gather(o *op) {
	w.away++
	w.mu.Unlock() // this caller is sure to come back
	runtime.Gosched()
	w.lock()
	if w.away--; !o.done {
		w.releaseHeld()
	}
}

// hasCompany reports whether other goroutines are about to use w.
func (w *worker) hasCompany() bool { return w.away > 0 || w.mu.Wanted() }

// await waits for the blocking op o, and reports false if ctx ends first.
// It releases the lock meanwhile.
func (w *worker) await(ctx context.Context, o *op) bool {
	if o.done {
		return true
	}
	if o.stage == staged && w.held.Has(&o.conn.inHeld) {
		w.gather(o)
	}
	if w.flush(); !o.done && ctx.Err() == nil && w.away == 0 {
		w.spin(ctx, func() bool { return o.done })
	}
	if o.done {
		return true
	}
	if o.wake == nil {
		o.wake = make(chan struct{}, 1)
	}
	o.parked = true
	w.addSleeper()
	w.unlock()
	w.loop.BeforeReceive(o.wake, ctx.Done())
	select {
	case <-o.wake:
		w.lock()
		w.away--
		return true
	case <-ctx.Done():
	}
	if w.lock(); o.done {
		<-o.wake
		w.away--
		return true
	}
	o.parked = false
	w.sleepers--
	return false
}

// within returns a context that ends after d by the loop's clock. Its cancel
// function needs the lock.
func (w *worker) within(d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	timer := new(loop.Timer)
	if w.loop.After(timer, d, cancel); d <= 0 {
		cancel()
	}
	return ctx, func() {
		w.loop.Stop(timer)
		cancel()
	}
}

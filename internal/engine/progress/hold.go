package progress

import "time"

// A posted send may be held to share a system call with those that follow. Nothing can send
// it while its caller computes on the only free thread, and nothing tells beforehand whether
// a caller will. So sends are held only for one that has come to poll right after many.

const (
	// promptWithin is how soon held sends must be let go of, and promptEach what each
	// one that was not held adds to that.
	promptWithin, promptEach = 300 * time.Microsecond, 30 * time.Microsecond
	// The sends that it takes to be trusted double between these with each one that is late.
	minTrial, maxTrial = 256, 8192
	// pardonAfter is how many trials' worth of prompt sends halve the next.
	pardonAfter = 64
	// longRun is the length of a run after which the first send of the next is held too.
	longRun = 8
)

// bursts are what a worker knows of its callers' runs of sends.
type bursts struct {
	since  time.Duration // when the present run could first have been held; zero without one
	run    int           // sends since then
	prompt int           // sends in a row that were followed by a poll in time
	extra  int           // what the trial is longer than minTrial
	long   bool          // the last run was long
}

func (b *bursts) trusted() bool { return b.prompt >= minTrial+b.extra }

// judge ends the present run.
func (b *bursts) judge(now time.Duration) {
	allowed, trial := promptWithin, minTrial+b.extra
	if !b.trusted() {
		allowed += time.Duration(b.run) * promptEach
	}
	switch {
	case now-b.since > allowed:
		if b.trusted() {
			b.extra = min(2*trial, maxTrial) - minTrial
		}
		b.prompt = 0
	case b.prompt >= pardonAfter*trial:
		b.prompt, b.extra = trial, max(trial/2-minTrial, 0)
	default:
		b.prompt += b.run
	}
	b.since, b.run, b.long = 0, 0, b.run >= longRun
}

// MayHold reports whether a send on t, whose caller has a completion to come back for, may
// wait for the next pass. It counts the send.
func (w *Worker) MayHold(t *Task) bool {
	b := &w.bursts
	if t.sentPass != w.passes+1 {
		if t.sentPass = w.passes + 1; !b.long || !b.trusted() {
			return false
		}
	}
	if b.run++; b.since == 0 {
		b.since = w.Loop.Clock()
	}
	return b.trusted()
}

// Hold has t served in the next pass, or by ReleaseHeld.
func (w *Worker) Hold(t *Task) { w.held.Add(&t.inHeld, t) }

// Unhold is for a task that is about to write.
func (w *Worker) Unhold(t *Task) {
	if w.held.Has(&t.inHeld) {
		w.held.Remove(&t.inHeld)
		w.endRun()
	}
}

func (w *Worker) endRun() {
	if w.bursts.since != 0 {
		w.bursts.judge(w.Loop.Clock())
	}
}

// ReleaseHeld ends the present run of sends, and serves their tasks.
func (w *Worker) ReleaseHeld() {
	w.endRun()
	serveAll(&w.held)
}

// ScheduleHeld is ReleaseHeld for within a handler.
func (w *Worker) ScheduleHeld() {
	for !w.held.Empty() {
		w.Schedule(w.held.Pop())
	}
}

// IsHolding reports whether ReleaseHeld has anything to do.
func (w *Worker) IsHolding() bool { return !w.held.Empty() || w.bursts.since != 0 }

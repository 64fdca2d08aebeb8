package engine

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

// A habit is what a worker knows of its callers' runs of sends.
type habit struct {
	since  time.Duration // when the present run could first have been held; zero without one
	run    int           // sends since then
	prompt int           // sends in a row that were followed by a poll in time
	extra  int           // what the trial is longer than minTrial
	bursty bool          // the last run was long
}

func (h *habit) trusted() bool { return h.prompt >= minTrial+h.extra }

// judge ends the present run.
func (h *habit) judge(now time.Duration) {
	allowed, trial := promptWithin, minTrial+h.extra
	if !h.trusted() {
		allowed += time.Duration(h.run) * promptEach
	}
	switch {
	case now-h.since > allowed:
		if h.trusted() {
			h.extra = min(2*trial, maxTrial) - minTrial
		}
		h.prompt = 0
	case h.prompt >= pardonAfter*trial:
		h.prompt, h.extra = trial, max(trial/2-minTrial, 0)
	default:
		h.prompt += h.run
	}
	h.since, h.run, h.bursty = 0, 0, h.run >= longRun
}

// mayHold reports whether a send may wait for the next pass. One that is not flagged More
// may do so only if its caller has a completion to come back for, and is in a run of sends.
func (c *conn) mayHold(flags Flags) bool {
	w, h := c.w, &c.w.habit
	switch {
	case !c.traits.Costly:
		return false
	case flags&More != 0:
		return true
	case flags&(Report|Inject) != Report:
		return false
	case c.sentPass != w.passes+1:
		if c.sentPass = w.passes + 1; !h.bursty || !h.trusted() {
			return false
		}
	}
	if h.run++; h.since == 0 {
		h.since = w.loop.Clock()
	}
	return h.trusted()
}

// stopHolding is for a connection that is about to write.
func (c *conn) stopHolding() {
	if w := c.w; w.held.Has(&c.inHeld) {
		w.held.Remove(&c.inHeld)
		w.endRun()
	}
}

func (w *worker) endRun() {
	if w.habit.since != 0 {
		w.habit.judge(w.loop.Clock())
	}
}

// releaseHeld ends the present run of sends.
func (w *worker) releaseHeld() {
	for w.endRun(); !w.held.Empty(); {
		w.held.Pop().pump()
	}
}

// isHolding reports whether releaseHeld has anything to do.
func (w *worker) isHolding() bool { return !w.held.Empty() || w.habit.since != 0 }

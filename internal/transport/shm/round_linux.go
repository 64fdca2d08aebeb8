//go:build !portable

package shm

import "time"

// Goroutines that are woken together tend to answer together, once the last has done its work. Their
// peers wait meanwhile and then do the same, so that only one of two processes works at a time.
// A poll therefore ends once it has woken a few, and the next goes on with the following ring.

const (
	minWakes = 2
	// A next poll that takes longer than lateAfter has waited for other goroutines than those. Each
	// would, so it may wake more.
	lateAfter = time.Millisecond
)

// A round is the polls that look at each ring of the poll set once.
type round struct {
	next  int           // the ring after the one at which the last poll has ended early, or zero
	cutAt time.Duration // when that was
	extra int           // goroutines that a poll may wake beyond minWakes
}

// isEnough reports whether a poll that has woken so many is to end.
func (r *round) isEnough(woken int) bool { return woken >= minWakes+r.extra }

// cut notes that it does, before the ring next of so many.
func (r *round) cut(next, rings int, now time.Duration) {
	if next < rings {
		r.next, r.cutAt = next, now
	}
}

// resume follows that, and returns the ring to go on with.
func (r *round) resume(now time.Duration) (next int) {
	if now-r.cutAt > lateAfter {
		r.extra = 4 * (r.extra + 1)
	}
	next, r.next = r.next, 0
	return next
}

// relax is for every so many polls.
func (r *round) relax() { r.extra /= 2 }

//go:build !portable

package shm

import (
	"slices"
	"time"
)

// Goroutines that are woken together tend to answer together, once the last has done its work. Their
// peers wait meanwhile and then do the same, so that only one of two processes works at a time.
// A poll therefore ends once it has woken a few, and the next goes on with the following ring.

const (
	minWakes = 2
	// If the next poll comes later than this, other goroutines are competing for the thread. Polls are
	// then rare, so each has to wake more.
	lateAfter = time.Millisecond
)

// A round is the polls that it takes to look at each ring of the poll set.
type round struct {
	isCut bool          // the last poll has ended early
	cutAt time.Duration // when that was
	extra int           // goroutines that a poll may wake beyond minWakes
}

// isEnough reports whether a poll that has woken so many is to end.
func (r *round) isEnough(woken int) bool { return woken >= minWakes+r.extra }

// cut notes that it does, and moves the rings that it has seen to the back of the set.
func (r *round) cut(set []*conn, seen int, now time.Duration) {
	if seen < len(set) {
		r.isCut, r.cutAt = true, now
		slices.Reverse(set[:seen])
		slices.Reverse(set[seen:])
		slices.Reverse(set)
	}
}

// resume is for the poll after that.
func (r *round) resume(now time.Duration) {
	if r.isCut = false; now-r.cutAt > lateAfter {
		r.extra = 4 * (r.extra + 1)
	}
}

// goesOn reports whether a cut has left a record behind, and otherwise forgets it.
func (r *round) goesOn(set []*conn) bool {
	r.isCut = r.isCut && slices.ContainsFunc(set, func(c *conn) bool { return c.r.IsReady() })
	return r.isCut
}

// relax is for every so many polls.
func (r *round) relax() { r.extra /= 2 }

//go:build !portable

package shm

import "github.com/weft-fabric/weft/internal/sys"

const maxClaim = 4<<10 + line

// An area is a circular buffer for pieces too long for the ring. Both sides
// place pieces by the same rule, so a record need not say where its piece starts.
type area struct {
	mem   []byte
	at    int    // where the last piece ended
	total uint32 // bytes passed so far, padding included
	taken uint32 // the reader's total, as last told or seen
}

// footprint returns how far a piece of n bytes advances the area. A piece
// starts on a cache line and never wraps.
func (a *area) footprint(n int) int {
	n = (n + line - 1) &^ (line - 1)
	if a.at+n > len(a.mem) {
		return len(a.mem) - a.at + n
	}
	return n
}

// fits reports whether n bytes can follow.
func (a *area) fits(n int) bool {
	return int(a.total-a.taken)+a.footprint(n) <= len(a.mem)
}

// next returns the place of a piece of n bytes, at most the area's size.
func (a *area) next(n int) []byte {
	step := a.footprint(n)
	a.total += uint32(step)
	start := a.at
	if a.at += step; a.at > len(a.mem) {
		start, a.at = 0, a.at-len(a.mem)
	}
	return a.mem[start : start+n]
}

// claim starts fetching the place of another piece of n bytes for writing.
func (a *area) claim(n int) {
	sys.PrefetchWrite(a.mem[a.at:min(a.at+n, a.at+maxClaim, len(a.mem))])
}

//go:build !portable

package shm

const (
	page = 4 << 10
	// maxClaim bounds what is fetched ahead of a copy, by either side.
	maxClaim = page + line
)

// An area is a circular buffer for pieces too long for the ring. Both sides
// place pieces by the same rule, so a record need not say where its piece starts.
type area struct {
	mem   []byte
	at    int    // where the last piece ended
	total uint32 // bytes passed so far, padding included
	taken uint32 // the reader's total, as last told or seen
}

// startOf returns where the next piece starts, if it has n bytes. A piece starts on a cache line and never wraps.
func (a *area) startOf(n int) int {
	if a.at+n > len(a.mem) {
		return 0
	}
	return a.at
}

// A place is where a piece starts, where the one after it can, and the area's total by then.
type place struct {
	start, end int
	total      uint32
}

// placeOf returns that of a next piece of n bytes, at most the area's size.
func (a *area) placeOf(n int, endsPage bool) place {
	start, skipped, round := a.startOf(n), 0, line-1
	if start < a.at {
		skipped = len(a.mem)
	}
	if endsPage {
		round = page - 1
	}
	end := (start + n + round) &^ round
	return place{start, end, a.total + uint32(skipped+end-a.at)}
}

// isFree reports whether the reader has finished with p.
func (a *area) isFree(p place) bool { return p.total-a.taken <= uint32(len(a.mem)) }

// take moves past p, and returns its first n bytes.
func (a *area) take(p place, n int) []byte {
	a.at, a.total = p.end, p.total
	return a.mem[p.start : p.start+n]
}

// next returns where another piece of n bytes would be.
func (a *area) next(n int) []byte {
	start := a.startOf(n)
	return a.mem[start : start+n]
}

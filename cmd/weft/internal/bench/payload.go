package bench

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
)

// period is prime, so that a block in the wrong place shows.
const period = 251

// newPayload returns n bytes, none of them zero: untouched pages would all be
// the same page, and flatter the cache.
func newPayload(n int) []byte {
	b := make([]byte, n)
	for i := range min(n, period) {
		b[i] = byte(1 + i)
	}
	for filled := period; filled < n; filled *= 2 {
		copy(b[filled:], b[:filled])
	}
	return b
}

// checkPayload fails unless b is what newPayload makes.
func checkPayload(b []byte) error {
	want, offset := newPayload(period), 0
	for got := range slices.Chunk(b, period) {
		if !bytes.Equal(got, want[:len(got)]) {
			i := 0
			for got[i] == want[i] {
				i++
			}
			return fmt.Errorf("a message of %d bytes is wrong at offset %d", len(b), offset+i)
		}
		offset += period
	}
	return nil
}

// pass runs one side of a pass, in which that many messages are due. It checks
// that they arrived, and returns the number of the process's allocations.
func (l *link) pass(due int, side func()) (allocs uint64, err error) {
	clear(l.rx.Buf)
	l.received = 0
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	before := stats.Mallocs
	side()
	runtime.ReadMemStats(&stats)
	if l.err != nil {
		return 0, l.err
	}
	if want := int64(due) * int64(len(l.rx.Buf)); l.received != want {
		return 0, fmt.Errorf("received %d bytes instead of %d", l.received, want)
	}
	return stats.Mallocs - before, checkPayload(l.rx.Buf)
}

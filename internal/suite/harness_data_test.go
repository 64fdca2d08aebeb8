package suite

import (
	"bytes"
	"runtime"
)

// Tags that no numbered message has.
const (
	faultGreeting = 1<<63 + iota
	faultLast
	faultNever
)

// faultPattern is a quicker payload, for large sizes. Its period is a prime, so
// that a misplaced chunk shows.
func faultPattern(seed uint64, size int) []byte {
	const period = 4099
	return bytes.Repeat(payload(seed, min(size, period)), size/period+1)[:size]
}

func faultLiveHeap() int {
	runtime.GC()
	runtime.GC() // pools take two
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

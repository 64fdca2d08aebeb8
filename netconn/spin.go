package netconn

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// spinFor outlasts a remote call, with the wake-up of a peer that has parked.
	spinFor    = 200 * time.Microsecond
	maxBackoff = 63
)

// spinning counts the spinners at work in this process.
var spinning atomic.Int32

// A spinner waits for a reader that hands what it reads to other goroutines, as
// those of gRPC and HTTP/2 do. A queue's own wait spins without leaving its thread,
// which holds up the very goroutines whose work brings the next message. This one
// lets them run between polls.
type spinner struct {
	limit   int32 // on spinning, which leaves threads for Go's poller
	skip    int   // waits to come that do not spin
	backoff int   // the next value of skip
}

func newSpinner() spinner { return spinner{limit: int32(max(runtime.GOMAXPROCS(0)/2, 1))} }

// spin yields at least once. It calls poll for as long as that seems worthwhile,
// and reports whether it has succeeded.
func (s *spinner) spin(ctx context.Context, poll func() bool) bool {
	if runtime.Gosched(); s.skip > 0 {
		s.skip--
		return false
	}
	defer spinning.Add(-1)
	if spinning.Add(1) > s.limit {
		return false
	}
	for start := time.Now(); !poll(); runtime.Gosched() {
		if ctx.Err() != nil {
			return false
		}
		if time.Since(start) > spinFor {
			s.skip, s.backoff = s.backoff, min(2*s.backoff+1, maxBackoff)
			return false
		}
	}
	s.backoff = 0
	return true
}

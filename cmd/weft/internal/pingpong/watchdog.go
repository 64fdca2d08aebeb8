package pingpong

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// startWatchdog calls fail unless it is fed regularly until ctx ends. That ends a test that has stalled
// with its control still open: the peer is stopped, its host is gone, or it is running a different test.
func startWatchdog(ctx context.Context, maxSize int, fail func(error)) (feed func()) {
	const slowestLink = 1 << 20 // bytes per second
	patience := time.Duration(15+2*(maxSize/slowestLink)) * time.Second
	var fed atomic.Bool
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(patience):
			}
			if !fed.Swap(false) {
				fail(fmt.Errorf("nothing has arrived for %s; if the peer lives, %s", patience, sameFlags))
				return
			}
		}
	}()
	return func() { fed.Store(true) }
}

package pingpong

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// A watchdog ends a test that has stalled with its control still open: the peer
// is stopped, its host is gone, or it is running a different test.
type watchdog struct{ fed atomic.Bool }

// startWatchdog calls fail unless it is fed regularly until ctx ends.
func startWatchdog(ctx context.Context, maxSize int, fail func(error)) *watchdog {
	const slowestLink = 1 << 20 // bytes per second
	patience := time.Duration(15+2*(maxSize/slowestLink)) * time.Second
	w := new(watchdog)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(patience):
			}
			if !w.fed.Swap(false) {
				fail(fmt.Errorf("nothing has arrived for %s; if the peer lives, %s", patience, sameFlags))
				return
			}
		}
	}()
	return w
}

func (w *watchdog) feed() { w.fed.Store(true) }

package rpc

import (
	"sync"
	"sync/atomic"
)

// maxIdle bounds the goroutines that are kept between calls, for their stacks have grown already.
const maxIdle = 64

// workers are the goroutines of a server's calls.
type workers struct {
	sync.WaitGroup
	idle atomic.Int32
}

// run gives c to one that waits at the channel, or else to a new one. They end when that is closed.
func (w *workers) run(c *call, idle chan *call) {
	select {
	case idle <- c:
	default:
		w.Go(func() {
			for c != nil {
				if c.run(); w.idle.Add(1) <= maxIdle {
					c = <-idle
				} else {
					c = nil
				}
				w.idle.Add(-1)
			}
		})
	}
}

package netconn

import (
	"runtime"
	"sync/atomic"

	"github.com/weft-fabric/weft"
)

var (
	workers [64]weft.Worker
	opened  atomic.Uint32
)

// nextWorker leaves half of the threads to the goroutines that the workers wake.
func nextWorker() *weft.Worker {
	return &workers[opened.Add(1)%uint32(min(max(runtime.GOMAXPROCS(0)/2, 1), len(workers)))]
}

package netconn

import (
	"runtime"
	"sync/atomic"

	"github.com/weft-fabric/weft"
)

var (
	// Connections that log have workers apart, since their log may go out over another.
	workers, loggingWorkers [64]weft.Worker
	opened                  atomic.Uint32
)

// nextWorker leaves half of the threads to the goroutines that the workers wake.
func nextWorker(logs bool) *weft.Worker {
	i := opened.Add(1) % uint32(min(max(runtime.GOMAXPROCS(0)/2, 1), len(workers)))
	if logs {
		return &loggingWorkers[i]
	}
	return &workers[i]
}

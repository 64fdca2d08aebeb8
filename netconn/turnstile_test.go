//go:build unix

package netconn

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// On one thread that only yields, a goroutine would wait for the runtime's own
// look at the poller, thousands of turns later.
func TestPassRunsThePoller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var pipe pollerPipe
	expect.OK(t, pipe.open())
	r, w, err := os.Pipe()
	expect.OK(t, err)
	var woken atomic.Bool
	go func() {
		_, _ = r.Read(make([]byte, 1))
		woken.Store(true)
	}()
	for range 10 {
		runtime.Gosched() // until it has parked
	}
	expect.OK(t, w.Close())
	for range 10 {
		pipe.pass()
	}
	if !woken.Load() {
		t.Error("the poller has not run")
	}
	if n := testing.AllocsPerRun(100, pipe.pass); n > 0 {
		t.Errorf("%v allocations in a pass", n)
	}
	expect.OK(t, r.Close())
	expect.OK(t, pipe.Close())
	pipe.pass() // as a Read does that races with Close
}

package rpc

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestSemaphoreKeepsItsCountWhileWaitersGiveUp(t *testing.T) {
	const size = 3
	var (
		s       = newSemaphore(size)
		holders atomic.Int64
		wg      sync.WaitGroup
	)
	for i := range 16 {
		wg.Go(func() {
			for round := range 2000 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration((i+round)%20)*time.Microsecond)
				if s.acquire(ctx) {
					if n := holders.Add(1); n > size {
						t.Errorf("%d hold it", n)
					}
					runtime.Gosched()
					holders.Add(-1)
					s.release()
				}
				cancel()
			}
		})
	}
	if wg.Wait(); s.free.Load() != size || len(s.handed) != 0 {
		t.Errorf("%d are free, and %d handed out", s.free.Load(), len(s.handed))
	}
}

package biased

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/sys"
)

// Each goroutine takes enough turns to become the favorite, and is deposed by the others.
func TestExcludes(t *testing.T) {
	sys.CanOrderThreads()
	var (
		m        Mutex
		count    int
		favored  int
		total    atomic.Int64
		wg       sync.WaitGroup
		deadline = time.Now().Add(300 * time.Millisecond)
	)
	for i := range 3 {
		wg.Go(func() {
			for time.Now().Before(deadline) {
				turns := 1 + 3*favorAfter*(i%2)
				for range turns {
					m.Lock()
					if count++; m.held != nil {
						favored++
					}
					m.Unlock()
				}
				total.Add(int64(turns))
				time.Sleep(time.Duration(1-i%2) * 50 * time.Microsecond)
			}
		})
	}
	if wg.Wait(); int64(count) != total.Load() {
		t.Errorf("counted %d of %d turns", count, total.Load())
	}
	t.Logf("%d of %d turns were the favorite's", favored, count)
}

func TestFavoriteIsWaitedFor(t *testing.T) {
	var m Mutex
	for deadline := time.Now().Add(10 * time.Second); ; m.Unlock() {
		if m.Lock(); m.held != nil || sys.Goroutine() == 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("a goroutine that had the lock to itself never became its favorite")
		}
	}
	var entered atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		m.Lock()
		entered.Store(true)
		m.Unlock()
	})
	for !m.Wanted() && !entered.Load() {
		time.Sleep(time.Millisecond)
	}
	if time.Sleep(10 * time.Millisecond); entered.Load() {
		t.Error("two goroutines held the lock")
	}
	m.Unlock()
	wg.Wait()
}

//go:build !portable

package loop

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestYieldLetsAReadyReaderRun(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	l := expect.Value(New(nil))(t)
	defer l.Close()
	r, w, err := os.Pipe()
	expect.OK(t, err)
	var got atomic.Int32
	done := make(chan error)
	go func() {
		for {
			if _, err := r.Read(make([]byte, 1)); err != nil {
				done <- r.Close()
				return
			}
			got.Add(1)
		}
	}()
	for sent := int32(1); sent <= 100; sent++ {
		expect.Value(w.Write([]byte{1}))(t)
		// Now and then the scheduler takes the yielding goroutine first.
		for yields := 0; got.Load() < sent; yields++ {
			if l.Yield(); yields == 10 {
				t.Fatalf("byte %d is still unread", sent)
			}
		}
	}
	expect.OK(t, w.Close())
	expect.OK(t, <-done)
}

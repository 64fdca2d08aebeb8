package progress

import (
	"runtime"
	"testing"
)

func TestOthersGetTurnsOnOneThreadBesideASleeper(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	w := started(t)
	for threads, want := range map[int]bool{1: true, 2: false} {
		runtime.GOMAXPROCS(threads)
		w.Lock()
		w.AddSleeper()
		if w.tickedAt = w.Loop.Clock() - 2*turnEvery; w.starvesOthers() != want {
			t.Errorf("with %d threads, others are due a turn: %t", threads, !want)
		}
		w.RemoveSleeper()
		w.Unlock()
	}
}

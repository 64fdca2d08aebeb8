package progress

import (
	"testing"

	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/tcp"
)

type noOwner struct{}

func (noOwner) Stopped() {}

func started(t *testing.T) *Worker {
	w := new(Worker)
	if err := w.Start(noOwner{}, tcp.Open, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Release)
	return w
}

// A scripted transport runs a function in place of each poll.
type scripted struct {
	transport.Transport
	poll func()
}

func (s scripted) Poll() bool {
	s.poll()
	return false
}

// A caller that parks leaves it to the spinner to end polled mode. Otherwise it waits for the next tick.
func TestBackgroundSpinnerEndsPolledModeForACallerThatParked(t *testing.T) {
	w, parked := started(t), make(chan struct{})
	w.Lock()
	w.Transport = scripted{w.Transport, func() {
		if w.sleepers > 0 {
			return
		}
		if w.Expect(); w.spinning { // the first access starts the spin, and the second ends it
			w.polled.Store(true)
			w.AddSleeper()
			close(parked)
		}
	}}
	w.mu.Unlock()
	w.step()
	<-parked
	w.Lock()
	defer w.Unlock()
	if w.polled.Load() {
		t.Error("the worker counts on polls beside a parked caller")
	}
}

func TestStoppedWorkerTakesNoUser(t *testing.T) {
	w := new(Worker)
	if err := w.Start(noOwner{}, tcp.Open, nil); err != nil {
		t.Fatal(err)
	}
	if !w.Retain() {
		t.Fatal("a running worker was not retained")
	}
	w.Release()
	if w.Release(); w.Retain() {
		t.Error("a worker that has stopped was retained")
	}
}

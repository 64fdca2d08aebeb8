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

// waitsUntilPolled returns how many waits that end at once it takes.
func waitsUntilPolled(w *Worker) (n int) {
	for ; !w.IsPolled(); n++ {
		w.attend()
	}
	return n
}

func TestPolledModeTakesLongerBesideASleeperAndEndsWhenThatSleepsAgain(t *testing.T) {
	w := started(t)
	w.Lock()
	defer w.Unlock()
	w.AddSleeper()
	defer w.RemoveSleeper()
	for lapses := range 3 {
		if got, want := waitsUntilPolled(w), sleeperStreak<<lapses; got != want {
			t.Errorf("after %d lapses it took %d waits, want %d", lapses, got, want)
		}
		w.SleepAgain()
		if w.handOver(); w.IsPolled() {
			t.Fatal("the worker counts on polls beside one who has just gone to sleep")
		}
		w.lapses++
	}
}

// A server counts the times that it is served.
type server struct{ served int }

func (s *server) Serve() { s.served++ }

// Another caller may hold a send, and report it, while a spinner has let go of the lock.
func TestSpinThatIsDoneLeavesNothingHeld(t *testing.T) {
	w, s, looks := started(t), new(server), 0
	w.Lock()
	defer w.Unlock()
	w.Spin(t.Context(), func() bool {
		if looks++; looks == 1 {
			w.Hold(&Task{Server: s})
		}
		return true
	})
	if s.served != 1 {
		t.Errorf("the held task was served %d times", s.served)
	}
}

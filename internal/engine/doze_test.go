package engine

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/tcp"
)

// A worker that counts a sleeper never dozes, and then pays a wake-up for each message.
func TestQueueThatNobodyWaitsOnIsNoSleeper(t *testing.T) {
	q := NewCQ()
	e := NewEndpoint(&Config{Open: tcp.Open, Name: "127.0.0.1:0", Caps: Msg | Recv, Log: slog.Default()})
	if err := errors.Join(e.BindCQ(q, Recv, false), e.Enable()); err != nil {
		t.Fatal(err)
	}
	wantNone := func(when string) {
		t.Helper()
		e.inspect(func() {
			if e.w.sleepers != 0 {
				t.Errorf("%d sleepers %s", e.w.sleepers, when)
			}
		})
	}
	wantNone("at first")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := q.Wait(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("the wait ended with %v", err)
	}
	wantNone("after a wait that gave up")
	if err := errors.Join(e.Close(), q.Close()); err != nil {
		t.Error(err)
	}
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

// A caller that parks leaves it to the spinner to end dozing. Otherwise it waits for the next tick.
func TestBackgroundSpinnerEndsDozingForACallerThatParked(t *testing.T) {
	w, err := newWorker(&Config{Open: tcp.Open})
	if err != nil {
		t.Fatal(err)
	}
	defer w.release()
	parked := make(chan struct{})
	w.lock()
	w.transport = scripted{w.transport, func() {
		if w.sleepers > 0 {
			return
		}
		if w.served = true; w.spinning { // the first access starts the spin, and the second ends it
			w.dozing.Store(true)
			w.addSleeper()
			close(parked)
		}
	}}
	w.mu.Unlock()
	w.step()
	<-parked
	w.lock()
	defer w.unlock()
	if w.dozing.Load() {
		t.Error("the worker dozes beside a parked caller")
	}
}

package engine

import (
	"context"
	"errors"
	"log/slog"
	"testing"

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

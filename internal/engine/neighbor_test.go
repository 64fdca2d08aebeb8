package engine

import (
	"errors"
	"log/slog"
	"runtime"
	"testing"

	"github.com/weft-fabric/weft/internal/transport/tcp"
)

func TestOthersGetTurnsOnOneThreadBesideASleeper(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	q := NewCQ()
	e := NewEndpoint(&Config{Open: tcp.Open, Name: "127.0.0.1:0", Caps: Msg | Recv, Log: slog.Default()})
	if err := errors.Join(e.BindCQ(q, Recv, false), e.Enable()); err != nil {
		t.Fatal(err)
	}
	for threads, want := range map[int]bool{1: true, 2: false} {
		runtime.GOMAXPROCS(threads)
		e.inspect(func() {
			w := e.w
			w.addSleeper()
			defer w.rouse()
			if w.tickedAt = w.loop.Clock() - 2*turnEvery; w.starvesOthers() != want {
				t.Errorf("with %d threads, others are due a turn: %t", threads, !want)
			}
		})
	}
	if err := errors.Join(e.Close(), q.Close()); err != nil {
		t.Error(err)
	}
}

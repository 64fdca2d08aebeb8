//go:build unix

package suite

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft"
)

// readable reports whether fd is readable, or becomes so within the limit.
func readable(t testing.TB, fd int, limit time.Duration) bool {
	t.Helper()
	for deadline := time.Now().Add(limit); ; {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(max(time.Until(deadline), 0).Milliseconds()))
		if !errors.Is(err, unix.EINTR) || time.Since(deadline) > patience {
			check(t, err)
			return n > 0
		}
	}
}

func TestCompletionQueueDescriptor(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		fd := must(b.cq.WaitFD())(t)
		data, buf := payload(1, size), make([]byte, size)
		for round := range 10 {
			if b.recv(t, weft.Op{Buf: buf}); round%2 == 1 {
				b.pollHard(t)
			}
			check(t, b.cq.TryWait())
			wantEqual(t, "readable with nothing to poll", readable(t, fd, 0), false)
			a.send(t, weft.Op{Buf: data})
			wantEqual(t, "readable", readable(t, fd, patience), true)
			wantEqual[error](t, "TryWait with a completion", b.cq.TryWait(), weft.ErrAgain)
			wantEqual(t, "completions", b.cq.Poll(make([]weft.Completion, 2)), 1)
		}
	})
}

func TestEventQueueDescriptor(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		listener, eq := k.listen(t, setup{})
		fd := must(eq.WaitFD())(t)
		for range 3 {
			check(t, eq.TryWait())
			wantEqual(t, "readable with nothing to poll", readable(t, fd, 0), false)
			check(t, k.bind(t, setup{}).Connect(listener.Addr(), nil))
			wantEqual(t, "readable", readable(t, fd, patience), true)
			wantEqual[error](t, "TryWait with an event", eq.TryWait(), weft.ErrAgain)
			wantEqual(t, "events", eq.Poll(make([]weft.Event, 2)), 1)
		}
	})
}

//go:build !portable

package tcp

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// A payload is a handler that counts the bytes of one that never ends.
type payload struct {
	window [4 * minWindow]byte
	got    int
}

func (p *payload) Receive(b []byte) { p.got += len(b) }
func (p *payload) Window() []byte   { return p.window[:] }
func (p *payload) Filled(n int)     { p.got += n }
func (*payload) Writable()          {}
func (*payload) Closed(error)       {}

// receiving returns a connection, and a function that has n bytes arrive on it.
func receiving(t *testing.T, p *payload) (c *conn, arrive func(n int)) {
	fds := expect.Value(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0))(t)
	l := expect.Value(loop.New(nil))(t)
	c = newConn(Open(l).(*Transport), fds[0])
	c.h = p
	t.Cleanup(func() {
		c.Close()
		sys.Close(fds[1])
		l.Close()
	})
	return c, func(n int) { expect.Value(unix.Write(fds[1], make([]byte, n)))(t) }
}

func TestGapNeedsMuchToFollowAndRoomForIt(t *testing.T) {
	for ahead, want := range map[int]time.Duration{0: 0, minAhead - 1: 0, minAhead: minAhead / gapBytes, 1 << 30: maxGap} {
		if got := gapFor(ahead); got != want {
			t.Errorf("%d bytes make a gap of %v, want %v", ahead, got, want)
		}
	}
	c, _ := receiving(t, new(payload))
	expect.OK(t, unix.SetsockoptInt(c.watch.FD, unix.SOL_SOCKET, unix.SO_RCVBUF, minAhead/4)) // the kernel doubles it
	c.gap = maxGap
	if c.Expect(1 << 30); c.gap != 0 {
		t.Errorf("a small receive buffer has a gap of %v", c.gap)
	}
	_ = unix.SetsockoptInt(c.watch.FD, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, minAhead) // which takes a privilege
	want := gapFor(expect.Value(unix.GetsockoptInt(c.watch.FD, unix.SOL_SOCKET, unix.SO_RCVBUF))(t))
	if c.Expect(1 << 30); c.gap != want {
		t.Errorf("the largest receive buffer has a gap of %v, want %v", c.gap, want)
	}
}

func TestGapFollowsOnlyAReadThatEmptiesTheSocket(t *testing.T) {
	var p payload
	for arrives, waits := range map[int]bool{minWindow: true, 2 * len(p.window): false} {
		c, arrive := receiving(t, &p)
		c.gap = time.Hour
		if arrive(arrives); !c.Read() || c.due > c.t.loop.Clock() != waits {
			t.Errorf("after %d bytes the next read is due at %v", arrives, c.due)
		}
	}
}

func TestOnlyAnUnaskedReadWaitsForItsTurn(t *testing.T) {
	var p payload
	c, arrive := receiving(t, &p)
	arrive(1)
	if c.due = c.t.loop.Clock() + time.Hour; c.Read() || p.got != 0 {
		t.Errorf("read %d bytes before that was due", p.got)
	}
	if c.ready(loop.Readable); p.got != 1 {
		t.Errorf("read %d bytes as the loop asked, want 1", p.got)
	}
	if arrive(1); !c.Read() || p.got != 2 {
		t.Errorf("read %d bytes with nothing to follow, want 2", p.got)
	}
}

func TestOtherSocketsAreLookedAtAfterEachLongRead(t *testing.T) {
	var stream, other payload
	c, arrive := receiving(t, &stream)
	fds := expect.Value(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0))(t)
	defer sys.Close(fds[1])
	second := newConn(c.t, fds[0])
	defer second.Close()
	second.h = &other
	expect.OK(t, second.listen())

	c.t.Heat(c)
	arrive(3 * len(stream.window))
	c.t.Poll()
	expect.Value(unix.Write(fds[1], []byte{1}))(t)
	if c.t.Poll(); stream.got == 0 || other.got != 1 {
		t.Errorf("two passes have read %d bytes of the stream, and %d of the other socket's one", stream.got, other.got)
	}
}

func TestEveryPassReadsALongStream(t *testing.T) {
	var p payload
	c, arrive := receiving(t, &p)
	expect.OK(t, c.listen())
	c.t.Disarm()
	c.t.Heat(c)
	for pass := range 300 { // enough for the socket to leave epoll
		before := p.got
		if arrive(minWindow); !c.t.Poll() || p.got != before+minWindow {
			t.Fatalf("pass %d has read %d of %d bytes", pass, p.got-before, minWindow)
		}
	}
}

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
	c = newConn(&Transport{loop: l}, fds[0])
	c.h = p
	t.Cleanup(func() {
		c.Close()
		sys.Close(fds[1])
		l.Close()
	})
	return c, func(n int) { expect.Value(unix.Write(fds[1], make([]byte, n)))(t) }
}

func TestReadsAreSpacedOnlyWhileMuchIsToFollow(t *testing.T) {
	var p payload
	for _, step := range []struct {
		name            string
		behind, arrives int
		gap             time.Duration
	}{
		{"nothing follows", 0, minWindow, 0},
		{"some follows", 40 << 10, minWindow, 1 << 10},
		{"much follows", 1 << 30, minWindow, maxGap},
		{"more is in the socket", 1 << 30, 2 * len(p.window), 0},
	} {
		c, arrive := receiving(t, &p)
		c.Expect(step.behind)
		arrive(step.arrives)
		before := c.t.loop.Clock()
		if !c.Read() {
			t.Fatalf("%s: nothing was read", step.name)
		}
		if after := c.t.loop.Clock(); step.gap == 0 && c.due != 0 || step.gap > 0 && (c.due < before+step.gap || c.due > after+step.gap) {
			t.Errorf("%s: the next read is due at %v, want %v after one between %v and %v", step.name, c.due, step.gap, before, after)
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

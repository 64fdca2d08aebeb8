//go:build !portable

package tcp

import (
	"time"

	"golang.org/x/sys/unix"
)

// Each read locks the socket against the packets that arrive, and has them acknowledged sooner. Both
// cost the processor that delivers them, which is the limit of a long transfer. So while much is
// to follow the present payload, a caller that polls leaves the socket alone between reads.

const (
	// maxGap stays below the time for which a blocked caller spins.
	maxGap = 100 * time.Microsecond
	// gapBytes for each nanosecond of a gap must be to follow, and fit in the receive buffer. That is
	// several times the speed of one socket, so the sender is not held up.
	gapBytes = 40
	// With less than minAhead of either, the sender tends to wait for each read.
	minAhead = 2 << 20
)

// A pace spaces out the reads that nothing has asked for.
type pace struct {
	gap time.Duration // zero for none
	due time.Duration // zero for at once
}

// Expect implements [transport.Pacer].
func (c *conn) Expect(behind int) {
	if c.gap = gapFor(behind); c.gap > 0 {
		room, _ := unix.GetsockoptInt(c.watch.FD, unix.SOL_SOCKET, unix.SO_RCVBUF) // which the kernel tunes
		c.gap = min(c.gap, gapFor(room))
	}
}

func gapFor(ahead int) time.Duration {
	if ahead < minAhead {
		return 0
	}
	return min(time.Duration(ahead/gapBytes), maxGap)
}

// emptied notes that a read in place has left nothing in the socket.
func (c *conn) emptied() {
	if c.gap > 0 && c.t != nil {
		c.due = c.t.loop.Clock() + c.gap
	}
}

// Read implements [busypoll.Reader].
func (c *conn) Read() bool { return (c.due == 0 || c.t.loop.Clock() >= c.due) && c.read() }

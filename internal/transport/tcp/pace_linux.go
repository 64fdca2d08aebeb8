//go:build !portable

package tcp

import "time"

// Each read locks the socket against the packets that arrive, and has them acknowledged sooner. Both
// cost the processor that delivers them, which is the limit of a long transfer. So while much is
// to follow the present payload, a caller that polls leaves the socket alone between reads.

const (
	// maxGap stays below the time for which a blocked caller spins.
	maxGap = 100 * time.Microsecond
	// gapBytes of what follows add a nanosecond. That is several times as fast as one socket, so all of it ends no later.
	gapBytes = 40
)

// A pace spaces out the reads that nothing has asked for.
type pace struct {
	gap time.Duration // zero for none
	due time.Duration // zero for at once
}

// Expect implements [transport.Pacer].
func (p *pace) Expect(behind int) { p.gap = min(time.Duration(behind/gapBytes), maxGap) }

// emptied notes that a read in place has left nothing in the socket.
func (c *conn) emptied() {
	if c.gap > 0 && c.t != nil {
		c.due = c.t.loop.Clock() + c.gap
	}
}

// Read implements [busypoll.Reader].
func (c *conn) Read() bool { return (c.due == 0 || c.t.loop.Clock() >= c.due) && c.read() }

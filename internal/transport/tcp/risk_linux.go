//go:build !portable

package tcp

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
)

// The kernel goes on sending for a process that has exited, but only until the peer writes
// to it: then it resets the connection, and drops what it has yet to send or to repeat.

// waryFor is how many writes a connection counts as lossy for after it has repeated a segment.
const waryFor = 1024

// losses are what a connection knows of its path.
type losses struct {
	repeats uint32 // the kernel's count, when last looked at
	wary    int    // writes to go
}

// AtRisk implements [transport.Keeper]. Bytes are safe once they are on a path that loses
// none, or once the peer's kernel has acknowledged them.
func (c *conn) AtRisk() (n int, tells bool) {
	var info unix.TCPInfo
	if !sys.TCPInfo(c.watch.FD, &info) {
		return math.MaxInt, false
	}
	if c.wary = max(c.wary-1, 0); info.Total_retrans != c.repeats {
		c.repeats, c.wary = info.Total_retrans, waryFor
	}
	switch up := info.State == unix.BPF_TCP_ESTABLISHED; {
	case info.Notsent_bytes > 0:
	case up && c.wary == 0, info.Unacked == 0 && (up || info.State == unix.BPF_TCP_CLOSE_WAIT):
		return 0, false
	}
	return math.MaxInt, false
}

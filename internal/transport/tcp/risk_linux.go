//go:build !portable

package tcp

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
)

// The kernel goes on sending for a process that has exited, but only until the peer writes
// to it: then it resets the connection, and drops what it has yet to send or to repeat.

// cleanRun is how many segments in a row loopback must carry before it counts as free of
// loss, since a filter or a queue can be put even there. Those of all connections count, except
// for one that has lost any itself.
const cleanRun = 512

// losses are what a connection knows of its path, by the kernel's counts.
type losses struct {
	loopback bool
	repeats  uint32 // segments sent again
	lostAt   uint32 // segments sent, when that last rose
	counted  uint32 // segments acknowledged, which the transport knows of
	lossless bool
}

// AtRisk implements [transport.Keeper]. Bytes are safe once the peer's kernel has
// acknowledged them, or within a host, where sending puts them in the peer's socket, once sent.
func (c *conn) AtRisk() (n int, tells bool) {
	var info unix.TCPInfo
	if !sys.TCPInfo(c.watch.FD, &info) {
		return math.MaxInt, false
	}
	if c.loopback && c.t != nil {
		c.judgePath(&info)
	}
	switch up := info.State == unix.BPF_TCP_ESTABLISHED; {
	case info.Notsent_bytes > 0:
	case up && c.lossless, info.Unacked == 0 && (up || info.State == unix.BPF_TCP_CLOSE_WAIT):
		return 0, false
	}
	return math.MaxInt, false
}

func (c *conn) judgePath(info *unix.TCPInfo) {
	acked, all := info.Data_segs_out-info.Unacked, &c.t.cleanSegments
	*all, c.counted = min(*all+int(max(int32(acked-c.counted), 0)), cleanRun), acked
	if info.Total_retrans != c.repeats {
		c.repeats, c.lostAt, c.lossless, *all = info.Total_retrans, info.Data_segs_out, false, 0
	}
	c.lossless = c.lossless || info.Data_segs_out-c.lostAt >= cleanRun+info.Unacked || c.repeats == 0 && *all == cleanRun
}

//go:build !portable

package shm

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// An exporter lets the peer copy from this process: out of a mapping if the buffer
// lies in an arena block, and else with process_vm_readv.
//
// The key of each export is the value of the guard, which changes when they are
// revoked. The reader loads the guard after the bytes, and if it still has
// that value, the export stood throughout. With process_vm_readv it loads the
// owner's private copy in the same call, which also shows that the process is
// the one that made the export and not a later owner of its pid.
type exporter struct {
	guard atomic.Uint64
	pid   int // the peer's; zero if its memory cannot be read
	blocks
}

func (c *conn) startExporting() {
	c.Revoke()
	c.w.shared.guardAddr.Store(sys.Address(&c.guard))
}

func (c *conn) Export(b []byte) (transport.Place, transport.Pin, error) {
	return transport.Place{Addr: sys.Address(&b[0]), Key: c.guard.Load(), Block: c.share(b)}, nil, nil
}

func (c *conn) Revoke() {
	guard := random.Uint64()
	if c.guard.Store(guard); c.mem != nil {
		c.w.shared.guard.Store(guard)
	}
}

func (c *conn) Start(t *transport.Transfer) bool {
	if t.Verb != transport.Read || !c.copyFrom(t.Local, t.Place) {
		return false
	}
	t.Done()
	return true
}

func (c *conn) copyFrom(dst []byte, from transport.Place) bool {
	var guard uint64
	if src := c.mapped(from.Block, from.Addr, len(dst)); src != nil {
		// One long copy would make the runtime write past the cache, at a third of the speed.
		for at := 0; at < len(dst); at += bulkPiece {
			copy(dst[at:], src[at:min(at+bulkPiece, len(src))])
		}
		// Being a write too, this cannot be done before the copy's reads.
		guard = c.r.shared.guard.Or(0)
	} else if c.pid == 0 {
		return false
	} else {
		var err unix.Errno
		if guard, err = sys.ReadProcess(c.pid, dst, from.Addr, c.r.shared.guardAddr.Load()); err == unix.EFAULT {
			guard = ^from.Key
		} else if err != 0 {
			c.pid = 0
			return false
		}
	}
	if guard != from.Key {
		clear(dst) // it was read after its owner had the buffer back
	}
	return guard == from.Key
}

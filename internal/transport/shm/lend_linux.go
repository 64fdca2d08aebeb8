//go:build !portable

package shm

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// A lender lets the peer copy from this process: out of a mapping if the buffer
// lies in an arena block, and else with process_vm_readv.
//
// Each loan carries the value of the guard, which changes when loans are
// revoked. The borrower reads the guard after the bytes, and if it still has
// that value, the loan stood throughout. With process_vm_readv it reads the
// lender's private copy in the same call, which also shows that the process is
// the one that made the loan and not a later owner of its pid.
type lender struct {
	guard atomic.Uint64
	pid   int // the peer's; zero if its memory cannot be read
	blocks
}

func (c *conn) startLending() {
	c.Revoke()
	c.w.shared.guardAddr.Store(sys.Address(&c.guard))
}

func (c *conn) Lend(b []byte) (transport.Loan, bool) {
	return transport.Loan{Addr: sys.Address(&b[0]), Guard: c.guard.Load(), Block: c.share(b)}, true
}

func (c *conn) Revoke() {
	guard := random.Uint64()
	if c.guard.Store(guard); c.mem != nil {
		c.w.shared.guard.Store(guard)
	}
}

func (c *conn) Pull(dst []byte, loan transport.Loan, offset int) bool {
	addr := loan.Addr + uint64(offset)
	var guard uint64
	if src := c.mapped(loan.Block, addr, len(dst)); src != nil {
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
		if guard, err = sys.ReadProcess(c.pid, dst, addr, c.r.shared.guardAddr.Load()); err == unix.EFAULT {
			guard = ^loan.Guard
		} else if err != 0 {
			c.pid = 0
			return false
		}
	}
	if guard != loan.Guard {
		clear(dst) // it was read after the lender had the buffer back
	}
	return guard == loan.Guard
}

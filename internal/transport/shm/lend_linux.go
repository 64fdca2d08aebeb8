//go:build !portable

package shm

import (
	"math/rand/v2"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// A lender lets the peer copy with process_vm_readv.
//
// Each loan carries the value of the guard, a word of the lender's private
// memory. The borrower reads that word after the bytes, in the same system
// call. If it still has that value, the loan stood throughout and the process
// is the one that made it, not a later owner of its pid.
type lender struct {
	guard atomic.Uint64
	pid   int // the peer's; zero if its memory cannot be read
}

func (c *conn) startLending() {
	c.Revoke()
	c.w.ring.guard.Store(sys.Address(&c.guard))
}

func (c *conn) Lend(b []byte) (transport.Loan, bool) {
	return transport.Loan{Addr: sys.Address(&b[0]), Guard: c.guard.Load()}, true
}

func (c *conn) Revoke() { c.guard.Store(rand.Uint64()) }

func (c *conn) Pull(dst []byte, loan transport.Loan, offset int) bool {
	if c.pid == 0 {
		return false
	}
	guard, err := sys.ReadProcess(c.pid, dst, loan.Addr+uint64(offset), c.r.ring.guard.Load())
	if err != 0 && err != unix.EFAULT {
		c.pid = 0
	}
	return err == 0 && guard == loan.Guard
}

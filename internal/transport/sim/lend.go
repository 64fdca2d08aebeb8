package sim

import (
	"time"

	"github.com/weft-fabric/weft/internal/transport"
)

func (c *conn) Lend(b []byte) (transport.Loan, bool) {
	if net := &c.w.Net; !net.Traits.Durable || c.w.chance(net.Decline) {
		return transport.Loan{}, false
	}
	c.loans = append(c.loans, b)
	return transport.Loan{Addr: uint64(len(c.loans)), Guard: c.guard}, true
}

func (c *conn) Revoke() { c.guard++ }

func (c *conn) Pull(dst []byte, loan transport.Loan, offset int) bool {
	w, lender := c.w, c.peer
	w.moved++
	w.now += w.upTo(20 * time.Microsecond) // the engine times it
	if lender.gone() || lender.guard != loan.Guard || w.chance(w.Net.Decline) {
		clear(dst)
		return false
	}
	copy(dst, lender.loans[loan.Addr-1][offset:][:len(dst)])
	return true
}

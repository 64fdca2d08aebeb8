package ofi

import (
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
)

var errOutOfTurn = errno.Protocol.With("a count of datagrams out of turn")

// A receiver is the incoming half.
type receiver struct {
	got         uint32 // how many datagrams the handler has had
	confirmed   uint32 // how many of those the peer has been told of
	read        uint64 // their bytes
	confirmedAt uint64 // and those of the confirmed
	earlyBytes  int
	early       *[window]*buffer.Buffer // those that wait for their turn
}

// arrive handles a datagram. Providers need not keep their order.
func (c *conn) arrive(h header, body []byte) {
	if c.peer == nil || c.err != nil {
		return
	}
	if !c.up {
		c.proven()
	}
	switch c.fail(c.confirm(h.got)); {
	case c.err != nil:
	case len(body) == 0:
		if !c.dialer && h.number == probe {
			c.signal()
		}
	case h.number-c.got >= window || c.early != nil && c.early[h.number%window] != nil,
		h.number != c.got && c.earlyBytes >= windowBytes:
		c.fail(errOutOfTurn)
	case h.number != c.got:
		if c.early == nil {
			c.early = new([window]*buffer.Buffer)
		}
		kept := buffer.Get(len(body))
		c.early[h.number%window] = kept
		c.earlyBytes += copy(kept.B, body)
	default:
		c.hand(body)
	}
}

// hand gives the handler the next datagram, and those that have waited for it.
func (c *conn) hand(body []byte) {
	goesOn := c.pass(body)
	for goesOn && c.early != nil && c.early[c.got%window] != nil {
		kept := c.early[c.got%window]
		c.early[c.got%window], c.earlyBytes = nil, c.earlyBytes-len(kept.B)
		goesOn = c.pass(kept.B)
		kept.Release()
	}
	switch {
	case !goesOn:
	case c.ended != nil:
		c.mark()
	case c.asked && !c.expects():
		c.report(kindReport)
	case c.got-c.confirmed < window/4 && c.read-c.confirmedAt < windowBytes/4:
	case c.peerDozes:
		c.report(kindReport)
	default:
		c.signal()
	}
}

// pass reports false if the handler has let go of c, or c has failed.
func (c *conn) pass(body []byte) bool {
	c.got, c.read, c.silence = c.got+1, c.read+uint64(len(body)), 0
	c.h.Receive(body)
	return c.t != nil && c.err == nil
}

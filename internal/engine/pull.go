package engine

import (
	"math/bits"
	"time"

	"github.com/weft-fabric/weft/internal/wire"
)

// maxTimed bounds a lent message that others wait behind while it is streamed.
const maxTimed = 16 << 20

// A borrower takes a connection's lent messages, one at a time so as to time them.
type borrower struct {
	paces     [3]pace // by size
	streaming *inbound
	since     time.Duration
}

func (b *borrower) paceOf(m *inbound) *pace {
	return &b.paces[min(bits.Len(uint(m.want>>18))+1, 4)/2]
}

// lend lets the receiver of the offer f copy o's buffer itself, if the link can.
func (c *conn) lend(o *op, f *wire.Frame) bool {
	if len(o.buf.rest) > 0 || c.lender == nil {
		return len(o.buf.rest) == 0 && c.device != nil && c.pinLoan(o, f)
	}
	loan, ok := c.lender.Lend(o.buf.first)
	if ok {
		o.lent = true
		f.Flags |= wire.Direct
		f.Addr, f.Guard, f.Block = loan.Addr, loan.Guard, loan.Block
	}
	return ok
}

func (c *conn) startPull(m *inbound) {
	c.arriving.Remove(&m.node)
	c.pulling.Push(&m.node, m)
	m.pulling = true
	c.touch()
}

// pull copies one piece of the first lent message, or asks the sender to stream
// it, as it also does if the link declines.
func (c *conn) pull() {
	if c.device != nil {
		c.readLent()
		return
	}
	if c.streaming != nil || c.w.backlog.Has(&c.inBacklog) {
		return
	}
	m, start := c.pulling.Pop(), c.w.loop.Clock()
	pace, timed := c.paceOf(m), m.got == 0 && m.want <= maxTimed && m.loan.Block == 0
	dst := m.window(min(m.want-m.got, passLimit))
	switch {
	case timed && pace.choose(start) == streamed:
		c.streaming, c.since = m, start
		c.stream(m)
		return
	case c.lender.Pull(dst, m.loan, m.got):
		if timed {
			pace.record(pulled, len(dst), start, c.w.loop.Clock())
		}
		c.heard = true
		c.traffic.ReceivedBytes += uint64(len(dst))
		m.got += len(dst)
		c.pulling.Push(&m.node, m)
		m.review()
	default:
		c.stream(m)
	}
	if !c.pulling.Empty() {
		c.w.backlog.Add(&c.inBacklog, c)
	}
}

func (c *conn) stream(m *inbound) {
	m.pulling = false
	c.arriving.Push(&m.node, m)
	m.clear(m.got, m.want)
}

// streamEnded lets the next lent message go ahead.
func (c *conn) streamEnded(m *inbound) {
	if c.streaming = nil; m.got == m.want {
		c.paceOf(m).record(streamed, m.want, c.since, c.w.loop.Clock())
	}
	c.touch()
}

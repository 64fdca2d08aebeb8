package engine

import "github.com/weft-fabric/weft/internal/wire"

// lend lets the receiver of the offer f copy o's buffer itself, if the link can.
func (c *conn) lend(o *op, f *wire.Frame) bool {
	if c.lender == nil || len(o.buf.rest) > 0 {
		return false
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

// pull copies one piece of the first lent message. If the link declines, the
// sender is asked for the rest.
func (c *conn) pull() {
	if c.w.backlog.Has(&c.inBacklog) {
		return // it has had its turn in this pass
	}
	m := c.pulling.Pop()
	dst := m.window(min(m.want-m.got, passLimit))
	if !c.lender.Pull(dst, m.loan, m.got) {
		m.pulling = false
		c.arriving.Push(&m.node, m)
		m.clear(m.got, m.want)
	} else {
		c.heard = true
		m.got += len(dst)
		c.pulling.Push(&m.node, m)
		m.review()
	}
	if !c.pulling.Empty() {
		c.w.backlog.Add(&c.inBacklog, c)
	}
}

package engine

// On an endpoint that is InOrder, a receive whose message is whole waits for the
// earlier ones of its connection. Those need nothing more from either application.

// queuesUp reports whether the receive o has to keep its place among c's.
func (c *conn) queuesUp(o *op) bool {
	return c.ep.cfg.InOrder && o.flags&Recv != 0 && !o.blocking
}

// behind reports whether m waits for a message that matched before it.
func (m *inbound) behind() bool {
	l := &m.conn.matchOrder
	return l.Has(&m.inMatchOrder) && l.First() != m
}

// leaveOrder takes m, which has ended, out of the order, and ends those that
// waited only for it.
func (m *inbound) leaveOrder() {
	c := m.conn
	if c.matchOrder.Drop(&m.inMatchOrder); c.releasing {
		return
	}
	c.releasing = true
	for next := c.matchOrder.First(); next != nil && next.whole; next = c.matchOrder.First() {
		next.review()
	}
	c.releasing = false
}

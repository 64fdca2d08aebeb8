package engine

import (
	"github.com/weft-fabric/weft/internal/engine/rails"
	"github.com/weft-fabric/weft/internal/list"
)

// Traffic counts what has passed over connections. The public type says how.
type Traffic struct {
	SentMessages, ReceivedMessages uint64
	SentBytes, ReceivedBytes       uint64
	CreditStalls, LinkStalls       uint64
	RefusedAccesses                uint64
	DeviceBytes, PinFailures       uint64
}

func (t *Traffic) add(more Traffic) {
	t.SentMessages += more.SentMessages
	t.SentBytes += more.SentBytes
	t.ReceivedMessages += more.ReceivedMessages
	t.ReceivedBytes += more.ReceivedBytes
	t.CreditStalls += more.CreditStalls
	t.LinkStalls += more.LinkStalls
	t.RefusedAccesses += more.RefusedAccesses
	t.DeviceBytes += more.DeviceBytes
	t.PinFailures += more.PinFailures
}

func (c *conn) totalTraffic() Traffic {
	t := c.traffic
	t.SentBytes += c.link.Written
	t.ReceivedBytes += c.link.Read
	if c.link.Mapper != nil {
		read, written := c.link.Mapper.Reached()
		t.SentBytes += read
		t.ReceivedBytes += written
	}
	return t
}

// Totals count what has happened in an endpoint's life.
type Totals struct {
	Traffic
	Connects, Reconnects, Failures, Refusals uint64
}

// Stats is a snapshot of an endpoint.
type Stats struct {
	Totals
	Strays, Resent           uint64
	Sends, Recvs, Unexpected int
	Budget, BudgetUsed       int
	Handshakes               int
	Peers                    []PeerStats
	Rails                    []rails.Total
}

// PeerStats is a snapshot of one connection.
type PeerStats struct {
	Traffic
	Handle                      Addr
	Name                        string
	Path                        Path
	Rails                       []rails.Status
	Stall                       string
	Reconnects                  uint64
	Queued, UnderWay, Directed  int
	Unexpected, UnexpectedBytes int
}

// Stats returns a snapshot. It takes time in proportion to what is outstanding.
func (e *Endpoint) Stats() (s Stats) {
	e.inspect(func() {
		s = Stats{Totals: e.totals, Sends: e.tx.Used, Recvs: e.rx.Used, Budget: e.cfg.Budget, BudgetUsed: e.budget.Used()}
		s.Strays, s.Resent = e.cfg.Transport.Counts.Load()
		s.Rails = e.rails.Totals()
		if l := e.listener; l != nil {
			s.Handshakes, s.Refusals = l.Waiting+e.applicants, s.Refusals+l.Refusals
		}
		if !e.enabled.Load() {
			return
		}
		unexpected := map[*conn]int{}
		count := func(m *inbound) bool {
			if m.queued || m.claimed {
				unexpected[m.conn]++
				s.Unexpected++
			}
			return true
		}
		e.kept.All(count)
		for c := range e.conns.All {
			c.incomplete(count)
			p := c.stats()
			p.Unexpected = unexpected[c]
			s.BudgetUsed += c.credit.ReserveSpent()
			s.add(p.Traffic)
			s.Peers = append(s.Peers, p)
		}
	})
	return s
}

func (c *conn) stats() PeerStats {
	s := PeerStats{
		Traffic: c.totalTraffic(), Name: c.name, Stall: c.stallReason(), UnexpectedBytes: c.credit.Held().Bytes,
		Queued: length(&c.queued) + length(&c.accesses), UnderWay: c.begun,
	}
	if c.state == open {
		s.Path, s.Rails = c.path(), c.bond.Status()
	}
	if c.peer != nil {
		p := c.peer.root()
		s.Handle, s.Name, s.Directed, s.Reconnects = p.show(), p.name, p.source.Posted(), max(p.connects, 1)-1
	}
	return s
}

func length(l *list.List[op]) (n int) {
	for range l.All {
		n++
	}
	return n
}

// stallReason says what keeps traffic on c from moving at present, if anything does.
func (c *conn) stallReason() string {
	switch {
	case c.seat.IsHeld():
		return "waiting for an idle connection to close"
	case c.state != open:
		return "connecting"
	case c.link.Blocked:
		return "the link is full: the peer is not reading, or the network is slow"
	case c.link.IsPaused():
		return "the budget is spent, and the peer's next message has no receive"
	case !c.queued.Empty() && c.credit.IsSpent():
		return "out of credit: the peer has not received earlier messages"
	}
	for o := range c.waiting.All {
		if o.wantClear && o.flags&Send != 0 {
			return "a message waits for the peer to post a receive"
		}
	}
	return ""
}

package session

import "github.com/weft-fabric/weft/internal/engine/rails"

// Traffic counts what has passed over connections. The public type says how.
type Traffic struct {
	SentMessages, ReceivedMessages uint64
	SentBytes, ReceivedBytes       uint64
	CreditStalls, LinkStalls       uint64
	RefusedAccesses                uint64
	DeviceBytes, PinFailures       uint64
}

// Add adds more to t.
func (t *Traffic) Add(more Traffic) {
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

// TotalTraffic is Traffic with the bytes that the link has counted.
func (c *Conn) TotalTraffic() Traffic {
	t := c.Traffic
	t.SentBytes += c.Link.Written
	t.ReceivedBytes += c.Link.Read
	if c.Link.Mapper != nil {
		read, written := c.Link.Mapper.Reached()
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

// Stats is a snapshot of a [Set], without the traffic of its present connections.
type Stats struct {
	Totals
	Strays, Resent     uint64
	Budget, BudgetUsed int
	Handshakes         int
	Rails              []rails.Total
}

// Stats returns a snapshot of s.
func (s *Set) Stats() Stats {
	stats := Stats{Totals: s.Totals, Budget: s.cfg.Budget, BudgetUsed: s.Budget.Used(), Rails: s.rails.Totals()}
	stats.Strays, stats.Resent = s.cfg.Transport.Counts.Load()
	if l := s.listener; l != nil {
		stats.Handshakes, stats.Refusals = l.Waiting+s.applicants, stats.Refusals+l.Refusals
	}
	for c := range s.conns.All {
		stats.BudgetUsed += c.Credit.ReserveSpent()
	}
	return stats
}

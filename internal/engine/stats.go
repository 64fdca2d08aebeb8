package engine

import (
	"github.com/weft-fabric/weft/internal/engine/rails"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/list"
)

// Stats is a snapshot of an endpoint.
type Stats struct {
	session.Stats
	Sends, Recvs, Unexpected int
	Peers                    []PeerStats
}

// PeerStats is a snapshot of one connection.
type PeerStats struct {
	session.Traffic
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
		s = Stats{Stats: e.peers.Stats(), Sends: e.tx.Used, Recvs: e.rx.Used}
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
		for c := range e.conns {
			c.incomplete(count)
			p := c.stats()
			p.Unexpected = unexpected[c]
			s.Add(p.Traffic)
			s.Peers = append(s.Peers, p)
		}
	})
	return s
}

func (c *conn) stats() PeerStats {
	s := PeerStats{
		Traffic: c.TotalTraffic(), Name: c.Name(), Stall: c.StallReason(), UnexpectedBytes: c.Credit.Held().Bytes,
		Queued: length(&c.queued) + length(&c.accesses), UnderWay: c.begun,
	}
	if c.IsOpen() {
		s.Path, s.Rails = c.path(), c.Bond().Status()
	}
	if c.Peer != nil {
		p := c.Peer.Root()
		s.Handle, s.Name, s.Directed, s.Reconnects = p.Show(), p.Name(), p.Source.Posted(), p.Reconnects()
	}
	return s
}

func length(l *list.List[op]) (n int) {
	for range l.All {
		n++
	}
	return n
}

package model

import (
	"time"

	"github.com/weft-fabric/weft/internal/rdma"
)

// routeAckTimeout, of 2.15 s, is what rdma_cm can derive from a route.
const routeAckTimeout = 19

// Lose drops the next n packets that p's connected queue pairs send. A request is one packet.
func (p *Process) Lose(n int) {
	defer p.lock()()
	p.losses = n
}

// SetAckTimeout implements [rdma.ID].
func (i *id) SetAckTimeout(t rdma.AckTimeout) error {
	defer i.p.lock()()
	if i.service != rdma.Connections {
		return i.p.misuse("SetAckTimeout for datagrams")
	}
	err := i.call("SetAckTimeout")
	if err == nil {
		i.ackTimeout = t
	}
	return err
}

// A resender is how a queue pair recovers from a loss.
type resender struct {
	ackTimeout rdma.AckTimeout
	lost       int  // tries of its first request
	waiting    bool // for the timeout
}

// transmit returns Success if q's first request gets to the other device.
func (q *qp) transmit() rdma.Status {
	p := q.owner
	switch {
	case q.waiting:
		return later
	case q.lost > rdma.Retries:
		return rdma.RetryExceeded
	case p.losses == 0:
		q.lost = 0
		return rdma.Success
	}
	p.losses--
	q.lost++
	q.waiting = true
	time.AfterFunc(q.ackTimeout.Duration(), func() {
		defer p.lock()()
		q.waiting = false
		p.f.resume()
	})
	return later
}

package simulation

import (
	"slices"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// What the documentation says that a waiting message and a peer's reserve cost.
	headerCost  = 448
	reserveCost = wire.InitialHeaders*headerCost + wire.InitialBytes
)

// checkBudget adds up what e must be holding, since it was sent and has arrived.
func (s *schedule) checkBudget(e *endpoint) {
	var (
		held    int
		senders []*endpoint
	)
	for _, o := range s.ops {
		if o.to != e {
			continue
		}
		if !slices.Contains(senders, o.e) {
			senders = append(senders, o.e)
		}
		if o.ended && o.owed() {
			held += headerCost + wire.Cost(len(o.buf))
		}
	}
	if held > e.cfg.Budget+len(senders)*reserveCost {
		fail("%v holds %d bytes from %d senders, with a budget of %d", e, held, len(senders), e.cfg.Budget)
	}
}

// checkNotStuck checks that e's operations wait only for what they may: a
// message from a peer that is there, or a receive.
func (s *schedule) checkNotStuck(e *endpoint) {
	for _, o := range e.pending {
		switch {
		case o.peer == nil:
		case o.kind == accessing && s.mayPass(o), o.kind == sending && s.mayPass(o) && s.withinReserve(o):
			fail("%v is held up", o)
		case e.av != nil && !s.attended(o.peer):
			fail("%v waits for a peer that has gone", o)
		}
	}
}

// mayPass reports whether o surely need not wait for the end of another operation.
func (s *schedule) mayPass(o *op) bool {
	return !o.e.cfg.Ordered &&
		!slices.ContainsFunc(s.ops, func(f *op) bool { return f.e == o.e && f.peer == o.peer && f.is(engine.Fence) && !f.ended })
}

// withinReserve reports whether the send o needs no more than each peer is sure of.
func (s *schedule) withinReserve(o *op) bool {
	waiting := 0
	for _, m := range s.ops[:o.number] {
		if m.e == o.e && m.to == o.to && (m.taker == nil || m.taker.is(engine.Claim)) {
			waiting++
		}
	}
	// What closed connections have left behind can use up even the reserves.
	return !s.troubled && (!s.crowded || o.to.cfg.Budget > 1<<20) && len(o.buf) <= wire.FreeBytes && waiting <= wire.InitialHeaders
}

// attended reports whether any holder of a seat, past or present, is still open.
func (s *schedule) attended(at *seat) bool {
	return slices.ContainsFunc(s.endpoints, func(e *endpoint) bool { return e.seat == at && (e.phase < closing || s.lingers(e)) })
}

// lingers reports whether e's Close may be waiting for the receive of an inject.
func (s *schedule) lingers(e *endpoint) bool {
	return e.phase == closing && slices.ContainsFunc(s.ops, func(o *op) bool {
		return o.e == e && o.kind == sending && o.is(engine.Inject) && o.taker == nil
	})
}

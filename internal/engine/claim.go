package engine

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

// NoMessage is the failure of a peek that finds nothing. It is routine, so it is shared.
var NoMessage = &Failure{Err: errno.NoMessage}

var errNoClaim = errno.NoEntry.With("no message has been claimed by that context")

// peek reports on the first waiting message that pattern accepts.
func (e *Endpoint) peek(r *Request, flags Flags, how call, pattern *match.Pattern) (*op, error) {
	if flags&Claim != 0 && how == postedCall && e.claims[r.Context] != 0 {
		return nil, errno.Invalid.With("that context has claimed a message already")
	}
	if e.rx.Sink == nil {
		return nil, request.ErrNoQueue
	}
	o := e.accept(&e.rx, r, flags, how != postedCall)
	found := e.queuesOf(flags).Waiting.Find(pattern)
	if found == nil {
		o.fail(NoMessage)
		return o, nil
	}
	m := e.w.messages.At(found.ID)
	if flags&Claim != 0 {
		m.dequeue()
		o.probed(m)
		return o, nil
	}
	if o.peeked(m); flags&Discard != 0 {
		m.dequeue()
		m.drop()
	}
	return o, nil
}

// peeked ends o with a description of m.
func (o *op) peeked(m *inbound) {
	o.arrivedAt(m.conn.ep)
	if entry := o.entry(false); entry != nil {
		o.describe(entry, &m.envelope, m.from.Root())
	}
	if o.counter != nil { // the endpoint's counts only what is received
		o.count(0, false)
	}
	o.finish()
}

// probed ends o with a claim on m, which is not queued. A posted op's claim
// goes by its context, and a blocking one's by the message's id.
func (o *op) probed(m *inbound) {
	e := o.ep
	if m.claimed = true; o.blocking {
		o.context = m.waiter.ID
	} else {
		if e.claims == nil {
			e.claims = map[uint64]uint64{}
		}
		e.claims[o.context] = m.waiter.ID
	}
	o.peeked(m)
}

// redeem receives or discards a claimed message.
func (e *Endpoint) redeem(r *Request, flags Flags, how call) (*op, error) {
	id := r.Context
	if how == postedCall {
		id = e.claims[r.Context]
		delete(e.claims, r.Context)
	}
	m, _ := e.w.messages.Find(id)
	if m == nil || !m.claimed || m.conn.ep.inbox != e.inbox {
		return nil, errNoClaim
	}
	o := e.accept(&e.rx, r, flags&^request.Kinds|m.flags&request.Kinds, how != postedCall)
	if flags&Discard != 0 {
		o.peeked(m)
		m.drop()
	} else {
		r.Fill(&o.buf)
		m.deliver(o)
	}
	return o, nil
}

// claimContext returns a context that ends with the connection of a claimed message.
func (e *Endpoint) claimContext(claim uint64) context.Context {
	if m, _ := e.w.messages.Find(claim); m != nil {
		return m.conn.Context(m.from)
	}
	return session.NoVisit(errClosed, "", e.cfg.ExplainEnd)
}

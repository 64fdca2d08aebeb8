package engine

import (
	"github.com/weft-fabric/weft/internal/wire"
)

// The functions here are short cuts for small messages between Weft peers with
// nothing special about them. Each either does all that the general code would,
// or changes nothing and reports false. They exist because that code's layers
// of calls cost more than the message's trip between two cores.

// plainFlags returns the flags that r takes effect with if it needs no checks
// beyond these, or zero.
func (s *side) plainFlags(r *Request) Flags {
	const plain = kindFlags | RemoteData | Report | Silent | Inject | InjectComplete
	flags := r.flags()
	if flags&Tagged == 0 {
		if flags |= Msg; r.Tag|r.Ignore != 0 {
			return 0
		}
	}
	if flags&^(s.allowed&plain) != 0 || flags&kindFlags == kindFlags || r.Bufs != nil || s.used >= s.Size || s.shared != nil {
		return 0
	}
	return s.reporting(flags)
}

// recentConn returns the connection for sends to a handle if that takes no search.
func (e *Endpoint) recentConn(addr Addr) *conn {
	p := e.only
	if addr-1 < Addr(len(e.byEntry)) {
		p = e.byEntry[addr-1]
	} else if e.recent != nil && e.recent.alias == addr && addr != 0 {
		p = e.recent
	}
	if p == nil {
		return nil
	}
	return p.conn
}

// plainSend returns the flags and the connection for sendNow, or nil.
func (e *Endpoint) plainSend(r *Request) (Flags, *conn) {
	flags, c := e.tx.plainFlags(r), e.recentConn(r.Peer)
	if flags == 0 || c == nil || flags&Inject != 0 && len(r.Buf) > e.cfg.InjectSize || !c.takesNow(flags, len(r.Buf)) {
		return 0, nil
	}
	return flags | Send, c
}

// postPlain is recv for a receive that no message is waiting for.
func (e *Endpoint) postPlain(r *Request, blocking bool) *op {
	flags := e.rx.plainFlags(r)
	kind := kindIndex(flags)
	matcher := &e.matchers[kind]
	if flags == 0 || !matcher.NoMessages() {
		return nil
	}
	var from *peer
	if r.Peer != 0 || e.only != nil {
		c := e.recentConn(r.Peer)
		if c == nil || !e.cfg.Directed && e.only == nil {
			return nil
		}
		c.watch()
		from = c.peer
	}
	o, id := e.w.ops.get()
	o.ep, o.via, o.id, o.flags, o.context = e, e, id, flags|Recv, r.Context
	o.buf.first, o.buf.len = r.Buf, len(r.Buf)
	o.stage, o.recv.Tag, o.recv.Ignore, o.recv.ID = posted, r.Tag, r.Ignore, id
	if from != nil {
		o.peer, o.recv.From = from, &from.sources[kind]
		from.directed++
	}
	if o.blocking = blocking; !blocking {
		e.rx.used++
	}
	if matcher.Post(&o.recv); !e.deaf.Empty() {
		e.hear()
	}
	return o
}

// receivePlain delivers the message at the start of b to the receive that waits
// for it, and returns how many bytes that used, or zero.
func (c *conn) receivePlain(b []byte) int {
	how, start, end := wire.ParsePlain(b)
	cost := wire.Cost(end - start)
	if end == 0 || c.granted.Headers-1 <= c.low.Headers || c.granted.Bytes-cost < c.low.Bytes {
		return 0
	}
	e, from, flags, tag := c.ep, c.peer, Msg|Recv, uint64(0)
	if how&wire.Tagged != 0 {
		flags, tag = Tagged|Recv, wire.PlainTag(b)
	}
	kind := kindIndex(flags)
	matcher := &e.matchers[kind]
	r := matcher.FindReceive(tag, &from.sources[kind])
	if r == nil {
		return 0
	}
	o := c.w.ops.at(r.ID)
	if o.flags != flags|Report || o.ep != e || o.probe || end-start > len(o.buf.first) || len(o.buf.rest) > 0 ||
		e.counted != 0 || e.cfg.SourceErr {
		return 0
	}
	c.traffic.ReceivedMessages++
	c.granted.Headers--
	c.granted.Bytes -= cost
	e.budget.free += headerCost + cost
	if matcher.Unpost(r); o.peer != nil {
		from.directed--
	}
	entry := &o.result
	if !o.blocking {
		entry = e.rx.sink.push()
	}
	if how&wire.HasData != 0 {
		flags, entry.Data = flags|RemoteData, wire.PlainData(b)
	}
	entry.Context, entry.Flags, entry.Len, entry.Tag, entry.From = o.context, flags, end-start, tag, from.addr
	entry.Buf = o.buf.first[:end-start]
	copy(entry.Buf, b[start:end])
	if o.blocking {
		if from.addr == 0 {
			entry.From = from.alias
		}
		o.finish()
	} else {
		e.rx.used--
		c.w.ops.put(o.id)
		o.stage, o.peer, o.recv.From, o.recv.Ignore, o.buf.first, o.buf.len = loose, nil, nil, 0, nil, 0
	}
	return end
}

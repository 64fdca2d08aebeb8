package engine

import (
	"github.com/weft-fabric/weft/internal/wire"
)

// The functions here are short cuts for small messages between Weft peers with
// nothing special about them. Each either does all that the general code would,
// or changes nothing and reports false. They exist because that code's layers
// of calls cost more than the message's trip between two cores.

// plainFlags returns what flags take effect as if they need no checks beyond
// these, or zero. Tags has the bits of a tag and of what is ignored of it.
func (s *side) plainFlags(flags Flags, tags uint64) Flags {
	const plain = kindFlags | RemoteData | Report | Silent | Inject | InjectComplete
	if flags&Tagged == 0 && tags == 0 {
		flags |= Msg
	}
	if flags&^(s.allowed&plain) != 0 || flags&Tagged == 0 == (flags&Msg == 0) || flags&Msg != 0 && tags != 0 {
		return 0
	}
	return s.reporting(flags)
}

func (s *side) hasPlainRoom() bool { return s.used < s.Size && s.shared == nil }

func (s *side) plainRequest(r *Request) Flags {
	if r.Bufs != nil || !s.hasPlainRoom() {
		return 0
	}
	return s.plainFlags(r.Flags.With(r.Defaults), r.Tag|r.Ignore)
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
	flags, c := e.tx.plainRequest(r), e.recentConn(r.Peer)
	if flags == 0 || c == nil || flags&Inject != 0 && len(r.Buf) > e.cfg.InjectSize || !c.takesNow(flags, len(r.Buf)) {
		return 0, nil
	}
	return flags | Send, c
}

// postPlain is recv for a receive that no message is waiting for.
func (e *Endpoint) postPlain(r *Request, blocking bool) *op {
	flags := e.rx.plainRequest(r)
	if flags == 0 || !e.matchers[kindIndex(flags)].NoMessages() {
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
		from.directed++
	}
	full := e.express.full()
	if e.spill(); !blocking {
		if e.rx.used++; full {
			e.express.grow()
		}
	}
	o := e.postOp(&expressReceive{r.Buf, r.Tag, r.Ignore, r.Context, from, flags | Recv})
	o.blocking = blocking
	return o
}

func (c *conn) isBetweenFrames() bool {
	return c.state == open && c.compat == nil && c.left == 0 && len(c.partial) == 0
}

// plainEnvelope returns the tag of the plain frame at the start of b, and the flags of its receive.
func plainEnvelope(how wire.Flags, b []byte) (Flags, uint64) {
	if how&wire.Tagged != 0 {
		return Tagged | Recv, wire.PlainTag(b)
	}
	return Msg | Recv, 0
}

// receivePlain delivers the message at the start of b to the op that waits for
// it, and returns how many bytes that used, or zero.
func (c *conn) receivePlain(b []byte) int {
	how, start, end := wire.ParsePlain(b)
	e, from, size := c.ep, c.peer, end-start
	if end == 0 || !c.affordsAmply(size) || e.counted != 0 || e.cfg.SourceErr {
		return 0
	}
	flags, tag := plainEnvelope(how, b)
	kind := kindIndex(flags)
	matcher := &e.matchers[kind]
	r := matcher.FindReceive(tag, &from.sources[kind])
	if r == nil {
		return 0
	}
	o := c.w.ops.at(r.ID)
	if o.flags != flags|Report || o.ep != e || o.probe || size > len(o.buf.first) || len(o.buf.rest) > 0 {
		return 0
	}
	c.traffic.ReceivedMessages++
	c.spend(size)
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
	entry.Context, entry.Flags, entry.Len, entry.Tag, entry.From = o.context, flags, size, tag, from.addr
	entry.Buf = o.buf.first[:size]
	copy(entry.Buf, b[start:end])
	if o.blocking {
		entry.From = from.handle()
		o.finish()
	} else {
		e.rx.used--
		c.w.ops.put(o.id)
		o.stage, o.peer, o.recv.From, o.recv.Ignore, o.buf.first, o.buf.len = loose, nil, nil, 0, nil, 0
	}
	return end
}

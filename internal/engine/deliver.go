package engine

import (
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// enoughEntries is what a poll is to bring. A caller that gets more at once keeps its peer waiting for the answer to the first.
const enoughEntries = 16

// Receive implements [transport.Handler]. The stream may be split anywhere.
func (c *conn) Receive(b []byte) {
	c.Heard = true
	c.Link.Read += uint64(len(b))
	for len(b) > 0 {
		n, how := c.deliver(b)
		switch {
		case n == len(b):
			return
		case n == 0:
			b = c.parse(b)
		case wire.IsPing(b[n:]) && c.IsOpen():
			if err := c.Ledger.Pinged(wire.PingID(b[n:]), c.Traffic.SentMessages); err != nil {
				c.End(err)
			}
			return
		case how&wire.HasData == 0 && len(b)-n > wire.PingSize:
			b = b[n+c.deliverRun(b[n:], how):]
		default:
			b = b[n:]
		}
	}
}

// deliver completes the receive of a whole plain message at the start of b, and returns its length and
// flags. It leaves any other frame to parse, and a message that needs more than a copy.
//
// All calls but the search come last, since whatever outlives a call is first stored on the stack.
func (c *conn) deliver(b []byte) (int, wire.Flags) {
	how, tag, start, end := wire.ParsePlain(b)
	if end == 0 || !c.Link.AtFrame() || !c.Credit.Covers(end-start) {
		return 0, 0
	}
	size, posted := end-start, &c.ep.queues[1].Posted
	if how&wire.Tagged == 0 {
		posted, tag = &c.ep.queues[0].Posted, 0
	}
	r, at := posted.Oldest(), match.Place(0)
	if r == nil || !r.Accepts(tag, &c.Peer.Source) {
		if r, at = posted.Find(tag, &c.Peer.Source); r == nil {
			return 0, 0
		}
	}
	e := c.ep
	if size > len(r.Buf) || Flags(r.Flags)&(MultiRecv|Peek) != 0 || receivedAs[how&wire.Tagged]&^e.cfg.Caps != 0 || e.cfg.SourceErr && !c.Peer.IsListed() {
		return 0, 0
	}
	var (
		entry *Entry
		o     *op
	)
	switch asked, sink := Flags(r.Flags), e.rx.Sink; {
	case asked&hasOp != 0:
		if o = c.w.ops.At(r.Context); !o.blocking || o.counter != nil {
			return 0, 0
		}
		entry = &o.result
		entry.Data, entry.Overflow = 0, 0
	case (asked|e.rx.Reports)&(Report|Silent) != Report || sink == nil:
		e.owner.rx.Used--
	case sink.HasRoom():
		entry = sink.Next()
		entry.Context = r.Context
		e.owner.rx.Used--
	default:
		return 0, 0
	}
	buf := r.Buf[:size]
	if entry != nil {
		entry.From, entry.Tag, entry.Len, entry.Buf, entry.Flags = c.Peer.Shown(), tag, len(buf), buf, receivedAs[how&(wire.Tagged|wire.HasData)]
		if how&wire.HasData != 0 {
			entry.Data = wire.PlainData(b)
		}
	}
	c.Traffic.ReceivedMessages++
	c.Stamp()
	c.Credit.Spend(1, wire.Cost(size))
	if at == 0 {
		posted.RemoveOldest(r)
	} else {
		posted.Remove(r, at)
	}
	if size <= wordsBytes {
		sys.CopyFrom(buf, b, uint32(start))
	} else {
		sys.CopyFew(buf, b[start:][:size])
	}
	if entry != nil && (entry.From == 0 || !c.Peer.IsListed() && c.ep.cfg.Table) {
		entry.From = c.ep.handleOf(c.Peer, o != nil)
	}
	if c.ep.counted&Recv != 0 {
		c.ep.count(Recv, len(buf), false)
	}
	if o != nil {
		o.stage, o.reusable = loose, true
		c.w.End(&o.wait)
	}
	return end, how
}

// receivedAs has the flags of a receive's entry, by those of a plain frame.
var receivedAs = [...]Flags{
	0: Recv | Msg, wire.Tagged: Recv | Tagged,
	wire.HasData: Recv | Msg | RemoteData, wire.Tagged | wire.HasData: Recv | Tagged | RemoteData,
}

// deliverRun follows a message without data that has been delivered. It does the same for
// the like ones at the start of b, while they match the oldest receives in turn, and returns their length.
func (c *conn) deliverRun(b []byte, how wire.Flags) int {
	flags := receivedAs[how&wire.Tagged]
	posted := &c.ep.queuesOf(flags).Posted
	e, rs, sink := c.ep, posted.Run(), c.ep.rx.Sink
	if len(rs) == 0 || sink == nil || rs[0].From != nil && rs[0].From != &c.Peer.Source ||
		(Flags(rs[0].Flags)|e.rx.Reports)&(Report|Silent|hasOp) != Report {
		return 0
	}
	messages, bytes := c.Credit.Spare()
	entries := sink.Room()
	like := run{wire.PlainKind(how), rs[0].Flags, rs[0].From, flags, e.handleOf(c.Peer, false), bytes}
	n, end := like.deliver(b, rs[:max(min(len(rs), len(entries), messages), 0)], entries)
	if n > 0 {
		posted.RemoveRun(n, like.source)
		c.Traffic.ReceivedMessages += uint64(n)
		c.Credit.Spend(n, bytes-like.credit)
		e.owner.rx.Used -= n
		sink.Commit(n)
		e.countAll(Recv, entries[:n])
		c.w.Loop.Sated = sink.Len() >= enoughEntries
	}
	return int(end)
}

// A run is what like messages and their receives have in common.
type run struct {
	kind   uint32
	asked  uint64
	source *match.Source
	flags  Flags
	from   Addr
	credit int // what is left for bytes
}

// deliver copies messages, fills in their entries and empties their receives. It returns their number and their end.
func (u *run) deliver(b []byte, rs []match.Receive, entries []Entry) (n int, end uint32) {
	b = b[:len(b):len(b)]
	for entries = entries[:len(rs)]; n < len(rs) && int(end)+wire.PlainSize(0) <= len(b); n++ {
		r, start := &rs[n], end+uint32(wire.PlainSize(0))
		kind, size, tag := wire.PlainAt(b, int(end))
		if kind != u.kind || (r.Tag^tag)&^r.Ignore != 0 || r.Flags != u.asked || r.From != u.source ||
			size > uint(len(r.Buf)) || int64(start)+int64(size) > int64(len(b)) {
			break
		}
		if size > wire.FreeBytes {
			if int(size) > u.credit {
				break
			}
			u.credit -= int(size)
		}
		entry := &entries[n]
		entry.Context, entry.From, entry.Tag, entry.Len, entry.Flags = r.Context, u.from, tag, int(size), u.flags
		buf := r.Buf[:size]
		entry.Buf, r.Buf, r.From, end = buf, nil, nil, start+uint32(size)
		sys.CopyFrom(buf, b, start)
	}
	return n, end
}

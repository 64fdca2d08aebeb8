package engine

import (
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/wire"
)

// Receive implements [transport.Handler]. The stream may be split anywhere.
//
// It completes the receives of whole plain messages as they lie. For any other frame, and
// for a message that needs more than a copy, it calls parse.
func (c *conn) Receive(b []byte) {
	c.heard = true
	c.link.Read += uint64(len(b))
	for len(b) > 0 {
		how, tag, start, end := wire.ParsePlain(b)
		if end == 0 || !c.link.AtFrame() || !c.credit.Covers(end-start) {
			b = c.parse(b)
			continue
		}
		e, from, size := c.ep, c.peer, end-start
		posted, flags := &e.queues[1].posted, Tagged|Recv
		if how&wire.Tagged == 0 {
			posted, flags, tag = &e.queues[0].posted, Msg|Recv, 0
		}
		r, at := posted.Oldest(), match.Place(0)
		if r == nil || !r.Accepts(tag, &from.source) {
			r, at = posted.Find(tag, &from.source)
		}
		if r == nil || size > len(r.Buf) || Flags(r.Flags)&(MultiRecv|Peek)|flags&^e.cfg.Caps != 0 || from.addr == 0 && e.cfg.SourceErr {
			b = c.parse(b)
			continue
		}
		c.traffic.ReceivedMessages++
		c.stamp()
		c.credit.Spend(size)

		var (
			entry  *Entry
			o      *op
			handle = from.addr
			buf    = r.Buf[:size]
		)
		if asked := Flags(r.Flags); asked&hasOp != 0 {
			if o = c.w.ops.At(r.Context); o.blocking {
				entry, handle = &o.result, from.handle()
				entry.Context = o.context
			} else {
				o.arrivedAt(e)
				entry = o.entry(false)
			}
		} else if e.owner.rx.used--; (asked|e.rx.reports)&(Report|Silent) == Report && e.rx.sink != nil {
			e.rx.sink.Prepare()
			entry = e.rx.sink.Next()
			entry.Context = r.Context
		}
		if entry != nil {
			entry.Flags, entry.Len, entry.Buf, entry.Tag, entry.From = flags, size, buf, tag, handle
			if how&wire.HasData != 0 {
				entry.Flags, entry.Data = flags|RemoteData, wire.PlainData(b)
			}
		}
		if at == 0 {
			posted.RemoveOldest(r)
		} else {
			posted.Remove(r, at)
		}
		if copy(buf, b[start:]); e.counted&Recv != 0 {
			e.count(Recv, false)
		}
		if o != nil {
			o.finish()
		}
		if end == len(b) {
			return
		}
		b = b[end:]
	}
}

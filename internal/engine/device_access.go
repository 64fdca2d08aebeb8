package engine

import (
	"time"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// deviceVerb returns what the device would do for o, and the rights that it needs.
func (c *conn) deviceVerb(o *op) (verb transport.Verb, need transport.Rights, ok bool) {
	a := o.remote
	switch a.Verb {
	case wire.Write:
		return transport.Write, transport.MayWrite, o.buf.Len > 0
	case wire.Read:
		return transport.Read, transport.MayRead, a.other.Len > 0
	case wire.Fetch:
		need = transport.MayRead
	default:
	}
	op, typ := atomics.Op(a.Op), atomics.Type(a.Type)
	if verb = transport.FetchAdd; op == atomics.CSwap {
		verb = transport.CompareSwap
	}
	return verb, need | transport.MayUpdate, (op == atomics.Sum || op == atomics.CSwap) && (typ == atomics.Int64 || typ == atomics.Uint64) &&
		atomics.Valid(op, typ, a.Verb == wire.Fetch) && a.Count == 1 && a.Segments[0].Len == 8 && a.other.IsContiguous() && c.Link.Device.Atomics()
}

// deviceLane returns byDevice if that can make the access o, and finds its places.
func (c *conn) deviceLane(o *op) lane {
	a := o.remote
	verb, need, ok := c.deviceVerb(o)
	if !ok {
		return byStream
	}
	for i := range a.Count {
		s := &a.Segments[i]
		p := c.places.Find(s.Key)
		switch {
		case p == nil && c.asks.Len() > 0:
			return notYet
		case p == nil && i >= o.looked:
			o.looked = i + 1
			c.ask(question{key: s.Key})
			return notYet
		case p == nil, !p.Allows(s, need), o.flags&Atomic != 0 && p.At(s.Addr).Addr%8 != 0:
			return byStream
		}
		a.places[i] = p
	}
	if !c.reaches(o, o.local(), verb) {
		return byStream
	}
	return byDevice
}

// beginOnDevice gives it the access o, which is moving.
func (c *conn) beginOnDevice(o *op) {
	a := o.remote
	verb, _, _ := c.deviceVerb(o)
	start := func(at transport.Place, local memory.Run) *transfer {
		o.parts++
		return c.newTransfer(o, o.id, true, verb, local, at)
	}
	if o.flags&Atomic != 0 {
		t := start(a.places[0].At(a.Segments[0].Addr), memory.Run{Host: a.other.First})
		if t.Operand = sys.Load[uint64](o.buf.First); verb == transport.CompareSwap {
			t.Compare = sys.Load[uint64](o.buf.First[8:])
		}
		if a.Verb != wire.Fetch {
			t.Local.Host = t.scratch[:]
		} else {
			o.buf, a.other = a.other, o.buf
		}
		c.move(t)
		return
	}
	if a.Verb == wire.Read {
		o.buf, a.other = a.other, o.buf
	}
	c.countDirect(a.Verb, o.buf.Len)
	from := 0
	for i := range a.Pieces() {
		segment, addr, n := a.Piece(i)
		for at := 0; at < n; {
			local := o.buf.Piece(from+at, from+n)
			c.move(start(a.places[segment].At(addr+uint64(at)), local))
			at += local.Len()
		}
		from += n
	}
}

// countDirect counts the bytes of an access that the link's stream does not see.
func (c *conn) countDirect(verb wire.Verb, n int) {
	if verb == wire.Read {
		c.Traffic.ReceivedBytes += uint64(n)
	} else {
		c.Traffic.SentBytes += uint64(n)
	}
}

// move starts t. A device declines if its connection is about to be closed, with a
// better reason than ours, or if the peer allows it no reads.
func (c *conn) move(t *transfer) {
	if !c.startTransfer(t) {
		c.w.Loop.After(new(loop.Timer), time.Second, func() { c.End(errno.IO.With("the device declined a transfer")) })
	}
}

// moved handles the end of one transfer of an access.
func (c *conn) moved(id uint64) {
	o, _ := c.w.ops.Find(id)
	if o == nil || o.stage != moving {
		return
	}
	if o.parts--; o.parts == 0 {
		c.unlink(o)
		o.sent()
	}
	if c.IsLeaving() {
		c.Schedule()
	}
}

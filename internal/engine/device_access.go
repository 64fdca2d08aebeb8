package engine

import (
	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// An access that the target's engine has no part in is left to the device. Whatever
// might fail goes through the stream, where it fails alone and with its reason.

// A lane is the way that an access goes.
type lane uint8

const (
	byStream lane = iota
	byDevice
	notYet // the place of a region has been asked for, or atomics on the other lane have to end
)

// deviceVerb returns what the device would do for o, and the rights that it needs.
func (c *conn) deviceVerb(o *op) (verb transport.Verb, need transport.Rights, ok bool) {
	a := o.remote
	if c.ep.cfg.Ordered || o.flags&RemoteData != 0 || o.flags&serviceFlags&^c.takes != 0 {
		return 0, 0, false
	}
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
		atomics.Valid(op, typ, a.Verb == wire.Fetch) && a.Count == 1 && a.Segments[0].Len == 8 && a.other.IsContiguous() && c.link.Device.Atomics()
}

// laneFor returns how the access o can begin at present.
func (c *conn) laneFor(o *op) lane {
	way := c.bestLane(o)
	switch {
	case o.flags&Atomic == 0:
	case way == byDevice && c.atomics[byStream] > 0:
		return byStream // atomics keep their order, which holds only within a lane
	case way == byStream && c.atomics[byDevice] > 0:
		return notYet
	}
	return way
}

func (c *conn) bestLane(o *op) lane {
	a := o.remote
	_, need, ok := c.deviceVerb(o)
	if !ok || a.Count == 0 {
		return byStream
	}
	for i, s := range a.Segments[:a.Count] {
		p := c.places[s.Key]
		switch {
		case p == nil && c.asking:
			return notYet
		case p == nil && i >= o.looked:
			c.asking, o.looked = true, i+1
			c.emit(&wire.Frame{Kind: wire.Ask, ID: s.Key})
			return notYet
		case p == nil:
			return byStream
		}
		offset, size := s.Addr-p.Base, uint64(p.Len)
		if need&^transport.Rights(p.Rights) != 0 || offset > size || uint64(s.Len) > size-offset || o.flags&Atomic != 0 && (p.Addr+offset)%8 != 0 {
			return byStream
		}
	}
	return byDevice
}

// beginDirect gives the access o to the device.
func (c *conn) beginDirect(o *op) {
	a := o.remote
	c.unlink(o)
	c.began(o)
	c.place(o, moving)
	verb, _, _ := c.deviceVerb(o)
	start := func(s wire.Segment, at int, local []byte) *transfer {
		t, p := c.newTransfer(o.id, true), c.places[s.Key]
		t.Verb, t.Local, t.Place = verb, local, transport.Place{Addr: p.Addr + s.Addr - p.Base + uint64(at), Key: uint64(p.Key)}
		o.parts++
		return t
	}
	if o.flags&Atomic != 0 {
		t := start(a.Segments[0], 0, a.other.First)
		if t.Operand = sys.Load[uint64](o.buf.First); verb == transport.CompareSwap {
			t.Compare = sys.Load[uint64](o.buf.First[8:])
		}
		if a.Verb != wire.Fetch {
			t.Local = t.scratch[:]
		} else {
			o.buf, a.other = a.other, o.buf
		}
		c.move(t)
		return
	}
	if a.Verb == wire.Read {
		o.buf, a.other = a.other, o.buf
		c.traffic.ReceivedBytes += uint64(o.buf.Len)
	} else {
		c.traffic.SentBytes += uint64(o.buf.Len)
	}
	from := 0
	for _, s := range a.Segments[:a.Count] {
		for at := 0; at < s.Len; {
			local := o.buf.Span(from+at, from+s.Len)
			c.move(start(s, at, local))
			at += len(local)
		}
		from += s.Len
	}
}

// move starts t. A device declines if its connection is about to be closed, with a
// better reason than ours, or if the peer allows it no reads.
func (c *conn) move(t *transfer) {
	if !c.startTransfer(t) {
		c.w.Loop.After(new(loop.Timer), recallFor, func() { c.end(errno.IO.With("the device declined a transfer")) })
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
	if c.leaving {
		c.Schedule()
	}
}

package engine

import (
	"slices"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// On shared memory our processor makes an access itself: in a mapping of the region or, for a read
// of ordinary memory, by a system call. It does so first, and then looks whether the region was still there.

// pieceCost is what each piece counts for against passLimit, besides its bytes.
const pieceCost = 512

var errClosedUnder = errno.ConnAborted.With("the region or its endpoint was closed during the access")

// processorLane returns byProcessor if that can make the access o now, and finds its places.
// Nothing waits for one that is not known: it is asked for, and meanwhile the stream does as well.
func (c *conn) processorLane(o *op) lane {
	a, reached, mapped := o.remote, true, true
	for i := range a.Count {
		s := &a.Segments[i]
		p := c.places.Find(s.Key)
		if p == nil || p.IsDue() {
			c.places.Remember(s.Key, new(wire.Place), nil)
			c.ask(question{key: s.Key})
			reached = false
			continue
		}
		reached = reached && p.Allows(s, rma.Needs(&a.Access)) && (o.flags&Atomic == 0 || a.isShareable(p, s))
		a.places[i], mapped = p, mapped && p.View.Mapping != nil
	}
	switch o.delegated = false; {
	case !reached, !c.mayGoAround(o):
		return byStream
	case !mapped && c.delegates(o):
		if c.delegated == maxDelegated {
			return notYet
		}
		return byStream
	case c.changing > 0 || c.inOrder > 0 && !o.reads() || c.w.IsPostponed(&c.Task):
		return notYet
	}
	return byProcessor
}

func (a *remote) isShareable(p *rma.Place, s *wire.Segment) bool {
	mem, typ := p.Mapped(s.Addr, s.Len), atomics.Type(a.Type)
	return len(mem) > 0 && atomics.IsShareable(atomics.Op(a.Op), typ, a.Verb == wire.Fetch, mem) && (!typ.IsWide() || p.Allows(s, transport.MayWrite))
}

// beginMapped begins the accesses that need no room in the stream, which has none.
func (c *conn) beginMapped() {
	goesAround := func(o *op) bool {
		return o != nil && o.flags&request.Services&^c.takes == 0 && (o.blocks != nil || o.lane == byProcessor)
	}
	for c.IsOpen() && !c.Link.Ended {
		o := c.nextOwn()
		if !goesAround(o) {
			if o = c.nextPart(); !goesAround(o) {
				return
			}
		}
		c.beginUnframed(o)
	}
}

// stood reports whether the regions of a are all still exposed.
func (a *remote) stood() bool {
	return !slices.ContainsFunc(a.places[:a.Count], func(p *rma.Place) bool { return !p.View.Stood() })
}

// advanceMapped makes the next step of the access o, which is moving.
func (c *conn) advanceMapped(o *op) {
	a, from := o.remote, o.framed
	copied := (from == 0 || a.stood()) && c.step(o)
	c.countMapped(a.places[0], a.Verb, o.framed-from)
	stood := a.stood()
	switch c.stepped += o.framed - from + a.Pieces()*pieceCost; {
	case stood && !copied && a.Verb == wire.Read && !o.delegated:
		c.readByStream(o)
	case !stood || !copied:
		for at := from; a.Verb == wire.Read && at < o.framed; at += len(a.other.Span(at, o.framed)) {
			clear(a.other.Span(at, o.framed)) // it may have been read after its owner had the memory back
		}
		c.failSend(o, errClosedUnder)
	case o.flags&Atomic != 0 || o.framed == o.local().Len:
		if c.unlink(o); o.flags&Read != 0 {
			o.buf, a.other = a.other, o.buf
		}
		o.sent()
	}
	if c.stepped >= passLimit && !c.idle() {
		c.stepped = 0
		c.w.Postpone(&c.Task)
	}
}

// countMapped counts n bytes of a read or write for both ends.
func (c *conn) countMapped(p *rma.Place, verb wire.Verb, n int) {
	if c.countDirect(verb, n); verb == wire.Read {
		sys.Publish(&p.View.Tally.Read, p.View.Tally.Read.Load()+uint64(n))
	} else {
		sys.Publish(&p.View.Tally.Written, p.View.Tally.Written.Load()+uint64(n))
	}
}

// mapInto adds the memory of a to mem, and reports false if some of that is not mapped.
func (a *remote) mapInto(mem *buffer.Vector) bool {
	for i := range a.Pieces() {
		segment, addr, n := a.Piece(i)
		b := a.places[segment].Mapped(addr, n)
		if len(b) != n {
			return false
		}
		mem.Add(b)
	}
	return true
}

// step performs the atomic access o, or moves the next bytes of another. It reports false if it cannot.
func (c *conn) step(o *op) bool {
	a, mem, local := o.remote, &c.w.mapped, o.local()
	defer mem.Reset()
	limit := min(o.framed+passLimit, local.Len)
	switch {
	case !a.mapInto(mem):
		return a.Verb == wire.Read && c.readUnmapped(o, limit)
	case o.flags&Atomic != 0:
		if old := rma.Apply(&a.Access, mem, o.buf.First, true); old != nil {
			a.other.CopyIn(0, old.B)
			old.Release()
		}
		return true
	case a.Verb == wire.Read:
		local.CopyFrom(mem, o.framed, limit)
	default:
		mem.CopyFrom(local, o.framed, limit)
	}
	o.framed = limit
	return true
}

// readUnmapped has the link fill the buffers of the read o up to an offset, and reports false if that declines.
func (c *conn) readUnmapped(o *op, limit int) bool {
	a := o.remote
	for i, start := 0, 0; o.framed < limit; i++ {
		segment, addr, n := a.Piece(i)
		for end := min(start+n, limit); o.framed < end; {
			b := a.other.Span(o.framed, end)
			if !c.Link.Mapper.Read(b, a.places[segment].At(addr+uint64(o.framed-start))) {
				return false
			}
			o.framed += len(b)
		}
		start += n
	}
	return true
}

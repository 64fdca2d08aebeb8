package engine

import (
	"slices"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// On shared memory our processor makes an access itself: in a mapping of the region or, for a read
// of ordinary memory, by a system call. It does so first, and then looks whether the region was still there.

const (
	// pieceCost is what each piece counts for against passLimit, besides its bytes.
	pieceCost = 512
	// The start of a block is fetched while those before it are copied.
	fetchAhead, fetchBytes = 4, 512
)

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
		reached = reached && p.Allows(s, rma.Needs(&a.Access)) && (o.flags&Atomic == 0 || a.isShareable(p.Mapped(s.Addr, s.Len)))
		a.places[i], mapped = p, mapped && p.View.Mapping != nil
	}
	switch {
	case !reached, !c.mayGoAround(o), !mapped && len(a.Blocks) > 0 && c.targetGathers():
		return byStream
	case c.inOrder > 0 || c.w.IsPostponed(&c.task):
		return notYet
	}
	return byProcessor
}

func (a *remote) isShareable(mem []byte) bool {
	return len(mem) > 0 && atomics.IsShareable(atomics.Op(a.Op), atomics.Type(a.Type), a.Verb == wire.Fetch, mem)
}

// stood reports whether the regions of a are all still exposed.
func (a *remote) stood() bool {
	return !slices.ContainsFunc(a.places[:a.Count], func(p *rma.Place) bool { return !p.View.Stood() })
}

// advanceMapped makes the next step of the access o, which is moving.
func (c *conn) advanceMapped(o *op) {
	a, from, copied := o.remote, o.framed, false
	switch {
	case from > 0 && !a.stood():
	case o.flags&Atomic != 0:
		copied = c.applyMapped(o)
	default:
		copied = c.copyMapped(o, min(from+passLimit, o.local().Len))
		c.countDirect(a.Verb, o.framed-from)
	}
	stood := a.stood()
	switch c.stepped += o.framed - from + a.Pieces()*pieceCost; {
	case stood && !copied && a.Verb == wire.Read:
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
		c.w.Postpone(&c.task)
	}
}

// applyMapped performs the atomic access o, and reports false if its memory is no longer mapped.
func (c *conn) applyMapped(o *op) bool {
	a, mem := o.remote, &c.w.mapped
	defer mem.Reset()
	for i, s := range a.Segments[:a.Count] {
		b := a.places[i].Mapped(s.Addr, s.Len)
		if b == nil {
			return false
		}
		mem.Add(b)
	}
	if old := rma.Apply(&a.Access, mem, o.buf.First, true); old != nil {
		a.other.CopyIn(0, old.B)
		old.Release()
	}
	return true
}

// copyMapped moves the bytes of the read or write o up to an offset, and reports false if it cannot.
func (c *conn) copyMapped(o *op, limit int) bool {
	a, local := o.remote, o.local()
	for i, start, pieces := 0, 0, a.Pieces(); o.framed < limit; i++ {
		if i+fetchAhead < pieces {
			segment, addr, n := a.Piece(i + fetchAhead)
			if mem := a.places[segment].Mapped(addr, min(n, fetchBytes)); mem != nil {
				sys.Prefetch(mem)
			}
		}
		segment, addr, n := a.Piece(i)
		for p, end := a.places[segment], min(start+n, limit); o.framed < end; {
			b, at := local.Span(o.framed, end), addr+uint64(o.framed-start)
			switch mem := p.Mapped(at, len(b)); {
			case mem != nil && a.Verb == wire.Write:
				sys.CopyCached(mem, b)
			case mem != nil:
				sys.CopyCached(b, mem)
			case a.Verb == wire.Write || !c.link.Mapper.Read(b, p.At(at)):
				return false
			}
			o.framed += len(b)
		}
		start += n
	}
	return true
}

// readByStream has the target serve the read o after all, since the system will not let us.
func (c *conn) readByStream(o *op) {
	a := o.remote
	for _, p := range a.places[:a.Count] {
		if p.View.Mapping == nil {
			p.Direct = 0
		}
	}
	c.unlink(o)
	c.tally(o, -1)
	o.lane, o.wantAnswer, o.framed, c.unqueued = byStream, true, 0, 0
	c.began(o)
	c.place(o, waiting)
	c.emit(&wire.Frame{Kind: wire.Message, Flags: wire.Remote, ID: o.id, Access: &a.Access})
}

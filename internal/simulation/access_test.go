package simulation

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// A reach is the remote side of an access.
type reach struct {
	access  *request.Access
	region  *region
	refusal errno.Code // that it deserves, if any
	span    []byte     // its own part of the region, if it is a read or write
	addend  uint64     // its own bit of the region's sum, if it is an atomic
	before  uint64     // the bits that were known to be set when it was posted
	noticed bool       // the target has had its remote data

	applied, touched bool // what the region showed at the last look
}

func (s *schedule) access(e *endpoint) {
	to, verb := s.peerOf(e), oneOf(s, wire.Write, wire.Write, wire.Read, wire.Read, wire.Atomic, wire.Fetch)
	if s.chance(10) {
		s.call(e, func() *op { return s.newAccess(e, to, verb) }, transfer)
	} else if e.phase < closing {
		o := s.newAccess(e, to, verb)
		if o.Flags |= oneOf(s, 0, 0, 0, 0, engine.Fence, engine.More); verb == wire.Write && len(o.buf) <= injectSize {
			o.Flags |= oneOf(s, 0, engine.Inject)
		}
		s.post(o, func(r *engine.Request, _ engine.Flags) error { return e.PostAccess(r, o.access) })
	}
}

func transfer(ctx context.Context, o *op) engine.Entry {
	return outcome(o.e.Access(ctx, &o.Request, o.access))
}

func (s *schedule) newAccess(e *endpoint, to *seat, verb wire.Verb) *op {
	o, size, needs := s.newOp(accessing, e, to, 0), s.size(), engine.RemoteWrite
	r := s.regionFor(to.holder.process, size)
	a := &request.Access{Access: wire.Access{Verb: verb, Count: 1}}
	o.access, o.region, r.accesses = a, r, append(r.accesses, o)
	first := &a.Segments[0]
	*first = wire.Segment{Key: r.Key, Len: sumSize}
	if verb == wire.Write || verb == wire.Read {
		first.Addr, first.Len, o.span = uint64(r.used), size, r.Mem.Host[r.used:][:size]
		if r.used += size; s.chance(25) {
			a.Count, first.Len = 2, size/3
			a.Segments[1] = wire.Segment{Key: r.Key, Addr: first.Addr + uint64(first.Len), Len: size - first.Len}
		}
	} else {
		// The bit between two addends shows if one is added twice.
		o.addend, o.before = 1<<(2*(len(r.accesses)-1)), r.confirmed
		a.Op, a.Type, a.Operand.Buf = uint8(atomics.Sum), uint8(atomics.Uint64), binary.NativeEndian.AppendUint64(nil, o.addend)
	}
	switch verb {
	case wire.Write:
		fill(o.span, blank)
		if s.use(o, s.mem.clone(payload(o.number, size))); s.chance(20) {
			o.Flags, o.Data = engine.RemoteData, o.Context
		}
	case wire.Read:
		copy(o.span, payload(o.number, size))
		s.use(o, s.mem.blank(size))
		needs = engine.RemoteRead
	case wire.Fetch:
		s.use(o, s.mem.blank(sumSize))
		needs |= engine.RemoteRead
	}
	switch last, luck := &a.Segments[a.Count-1], s.Rand.IntN(25); {
	case engine.RightsOf(needs)&^r.Rights != 0:
		o.refusal = errno.Access
	case luck == 0:
		o.refusal, last.Key = errno.NoKey, 0
	case luck == 1:
		o.refusal, last.Addr = errno.Fault, uint64(len(r.Mem.Host)-last.Len+sumSize)
	}
	return o
}

func (s *schedule) accessed(o *op) {
	r := o.region
	if o.checkEffect(); o.access.Verb == wire.Read && leaked(o.buf) {
		fail("%v got what was put in the region after it had closed", o)
	}
	if o.failure != nil {
		err := o.failure.Err
		tooLate := (errors.Is(err, errno.NoKey) || errors.Is(err, errno.ConnAborted)) && (r.closed || o.peer.trouble != 0)
		if !errors.Is(err, o.refusal) && !tooLate {
			o.checkExplained(o.peer, err)
		}
		return
	}
	o.checkFence()
	switch r.confirmed |= o.addend; {
	case o.refusal != 0:
		fail("%v succeeded, but should have failed with %v", o, o.refusal)
	case o.access.Verb == wire.Read && !bytes.Equal(o.buf, payload(o.number, len(o.buf))):
		fail("%v read the wrong bytes", o)
	case o.access.Verb == wire.Fetch:
		if old := binary.NativeEndian.Uint64(o.buf); old&o.before != o.before || old&o.addend != 0 || old&^r.sum() != 0 {
			fail("%v added %#x to %#x, with %#x added before and %#x by now", o, o.addend, old, o.before, r.sum())
		}
	}
}

// checkEffect compares the region with what the initiator has been told so far.
func (o *op) checkEffect() {
	switch r := o.region; {
	case o.access.Verb == wire.Read:
		return
	case o.addend != 0:
		o.applied = r.sum()&o.addend != 0
		if o.touched = o.applied; r.sum()&(o.addend<<1) != 0 {
			fail("%v was applied twice", o)
		}
	case !r.closed:
		o.applied, o.touched = bytes.Equal(o.span, payload(o.number, len(o.span))), !all(o.span, blank)
		if leaked(o.span) {
			fail("%v wrote what was put in its buffer afterwards", o)
		}
	}
	if (o.ended && o.failure == nil || o.noticed) && !o.applied {
		fail("%v is said to be done, but its data is not in place", o)
	}
	if (o.hadNoEffect() || o.refusal != 0) && (o.touched || o.noticed) {
		fail("%v should have had no effect", o)
	}
}

// noticed checks the entry that a write's remote data has made at the target.
func (s *schedule) noticed(p *process, entry *engine.Entry) {
	o := s.byContext[entry.Data]
	if s.note("notice of %v", o); o.noticed || o.region == nil || o.region.process != p || entry.Len != len(o.span) {
		fail("a wrong or second notice of %v: %+v", o, entry)
	}
	o.noticed = true
	o.checkEffect()
}

package weft

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// Write copies data to the given offset of a peer's region, and returns once it
// is in place.
//
// A wrong key is [ErrNoKey], a range outside the region [ErrRange] and a missing
// right [ErrAccess]; the region is then unchanged. C libfabric hangs up instead.
// If ctx ends first, [Error.Committed] says whether the range may have changed.
// Either way data is free when Write returns.
func (ep *Endpoint) Write(ctx context.Context, to Peer, dst RemoteRegion, offset int, data []byte) error {
	return ep.WriteOp(ctx, &Op{Peer: to, Buf: data}, dst.Slice(offset, len(data)))
}

// Read fills buf from the given offset of a peer's region. It fails as
// [Endpoint.Write] does.
func (ep *Endpoint) Read(ctx context.Context, from Peer, src RemoteRegion, offset int, buf []byte) error {
	return ep.ReadOp(ctx, &Op{Peer: from, Buf: buf}, src.Slice(offset, len(buf)))
}

// PostWrite starts to copy op's buffers, end to end, into as many segments as
// the RMA iov limit allows, which must be as long in all. Whatever its flags,
// it succeeds only once the bytes are in place. With [RemoteData], the peer then
// gets a completion on its receive queue, which uses no posted receive. If that
// queue has 131,072 unreaped already, the write fails with [ErrBusy].
//
// Unless the endpoint was opened with a message order that says otherwise, other
// operations may pass a long write or read, and any may pass a message that
// waits for room at the peer. [Fence] prevents that for one operation.
func (ep *Endpoint) PostWrite(op *Op, dst ...RemoteRegion) error {
	return ep.postAccess(op, &engine.Access{Access: wire.Access{Verb: wire.Write}}, dst)
}

// PostRead is [Endpoint.PostWrite] the other way round.
func (ep *Endpoint) PostRead(op *Op, src ...RemoteRegion) error {
	return ep.postAccess(op, &engine.Access{Access: wire.Access{Verb: wire.Read}}, src)
}

// WriteOp is the blocking form of [Endpoint.PostWrite]. It makes no completion.
func (ep *Endpoint) WriteOp(ctx context.Context, op *Op, dst ...RemoteRegion) error {
	return ep.access(ctx, op, wire.Write, dst)
}

// ReadOp is the blocking form of [Endpoint.PostRead]. It makes no completion.
func (ep *Endpoint) ReadOp(ctx context.Context, op *Op, src ...RemoteRegion) error {
	return ep.access(ctx, op, wire.Read, src)
}

// A Block is a local buffer, and the place in a peer's region that it goes to or
// comes from.
type Block struct {
	Buf    []byte
	Region RemoteRegion
	Offset int
}

// WriteBlocks is [Endpoint.Write] for any number of blocks, many of which are
// under way at a time, in no particular order. If one fails, the call returns
// its error once the others have ended, and some of those may have been written.
func (ep *Endpoint) WriteBlocks(ctx context.Context, to Peer, blocks []Block) error {
	return ep.moveBlocks(ctx, to, wire.Write, blocks)
}

// ReadBlocks is [Endpoint.WriteBlocks] the other way round.
func (ep *Endpoint) ReadBlocks(ctx context.Context, from Peer, blocks []Block) error {
	return ep.moveBlocks(ctx, from, wire.Read, blocks)
}

// aloneFrom is the length from which a block is an access of its own, since
// only one in a single piece can be copied directly.
const aloneFrom = 32 << 10

func (ep *Endpoint) moveBlocks(ctx context.Context, peer Peer, verb wire.Verb, blocks []Block) error {
	return ep.transfer(ctx, verb, func(step *engine.Step) bool {
		a := &step.Access
		step.Request.Peer, a.Verb = engine.Addr(peer), verb
		for alone := false; len(blocks) > 0 && a.Count < wire.MaxSegments && !alone; blocks = blocks[1:] {
			b := &blocks[0]
			if alone = len(b.Buf) >= aloneFrom; alone && a.Count > 0 {
				break
			}
			step.Gather(b.Buf)
			addSegment(a, b.Region.Slice(b.Offset, len(b.Buf)))
		}
		return a.Count > 0
	})
}

func addSegment(a *engine.Access, r RemoteRegion) {
	a.Segments[a.Count] = wire.Segment(r)
	a.Count++
}

func setSegments(a *engine.Access, segments []RemoteRegion) error {
	if len(segments) == 0 || len(segments) > wire.MaxSegments {
		return errno.Invalid.With(fmt.Sprintf("%d remote segments, and want 1 to %d", len(segments), wire.MaxSegments))
	}
	for _, s := range segments {
		addSegment(a, s)
	}
	return nil
}

func (ep *Endpoint) postAccess(op *Op, a *engine.Access, segments []RemoteRegion) error {
	a.Defaults = engine.Flags(ep.txFlags)
	err := setSegments(a, segments)
	switch {
	case err != nil:
	case op.Trigger != nil:
		return ep.later(verbNames[a.Verb], op, ep.txFlags, new(*a))
	default:
		err = ep.engine.PostAccess(op.request(), a)
	}
	if err != nil {
		return opError(verbNames[a.Verb], Address{}, err)
	}
	return nil
}

func (ep *Endpoint) access(ctx context.Context, op *Op, verb wire.Verb, segments []RemoteRegion) error {
	a := engine.Access{Access: wire.Access{Verb: verb}, Defaults: engine.Flags(ep.txFlags)}
	if err := cmp.Or(op.immediate(), setSegments(&a, segments)); err != nil {
		return opError(verbNames[verb], Address{}, err)
	}
	first := true
	return ep.transfer(ctx, verb, func(step *engine.Step) (more bool) {
		step.Request, step.Access = *op.request(), a
		more, first = first, false
		return more
	})
}

func (ep *Endpoint) transfer(ctx context.Context, verb wire.Verb, next func(*engine.Step) bool) error {
	return ep.provider.failure(verbNames[verb], ep.engine.Transfer(ctx, next))
}

var verbNames = [...]string{wire.Write: "write", wire.Read: "read", wire.Atomic: "atomic", wire.Fetch: "atomic"}

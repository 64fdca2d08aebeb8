package weft

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/request"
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
	return ep.accessOne(ctx, to, dst.Key, dst.Addr+uint64(offset), data, engine.Write)
}

// Read fills buf from the given offset of a peer's region. It fails as
// [Endpoint.Write] does.
func (ep *Endpoint) Read(ctx context.Context, from Peer, src RemoteRegion, offset int, buf []byte) error {
	return ep.accessOne(ctx, from, src.Key, src.Addr+uint64(offset), buf, engine.Read)
}

// PostWrite starts to copy op's buffers, end to end, into as many segments as
// the RMA iov limit allows, which must be as long in all. Whatever its flags,
// it succeeds only once the bytes are in place. With [RemoteData], the peer then
// gets a completion on its receive queue, which uses no posted receive. If that
// queue has 131,072 unreaped already, the write fails with [ErrBusy].
//
// Unless the endpoint was opened with a message order that says otherwise, other
// operations may pass a long write or read, and any may pass a message that
// waits for room at the peer. [Fence] prevents that for one operation. An access for which the
// target runs no code may also take effect before a message that has been sent is received.
func (ep *Endpoint) PostWrite(op *Op, dst ...RemoteRegion) error {
	return ep.postAccess(op, &request.Access{Access: wire.Access{Verb: wire.Write}}, dst)
}

// PostRead is [Endpoint.PostWrite] the other way round.
func (ep *Endpoint) PostRead(op *Op, src ...RemoteRegion) error {
	return ep.postAccess(op, &request.Access{Access: wire.Access{Verb: wire.Read}}, src)
}

// WriteOp is the blocking form of [Endpoint.PostWrite]. It makes no completion.
func (ep *Endpoint) WriteOp(ctx context.Context, op *Op, dst ...RemoteRegion) error {
	return ep.access(ctx, op, wire.Write, dst)
}

// ReadOp is the blocking form of [Endpoint.PostRead]. It makes no completion.
func (ep *Endpoint) ReadOp(ctx context.Context, op *Op, src ...RemoteRegion) error {
	return ep.access(ctx, op, wire.Read, src)
}

func addSegment(a *request.Access, r RemoteRegion) {
	a.Segments[a.Count] = wire.Segment(r)
	a.Count++
}

func setSegments(a *request.Access, segments []RemoteRegion) error {
	if len(segments) == 0 || len(segments) > wire.MaxSegments {
		return errno.Invalid.With(fmt.Sprintf("%d remote segments, and want 1 to %d", len(segments), wire.MaxSegments))
	}
	for _, s := range segments {
		addSegment(a, s)
	}
	return nil
}

func (ep *Endpoint) postAccess(op *Op, a *request.Access, segments []RemoteRegion) error {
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
	a := request.Access{Access: wire.Access{Verb: verb}, Defaults: engine.Flags(ep.txFlags)}
	if err := cmp.Or(op.immediate(), setSegments(&a, segments)); err != nil {
		return opError(verbNames[verb], Address{}, err)
	}
	return ep.await(ctx, op.request(), &a)
}

// accessOne is access for one buffer. The way is Read or Write.
func (ep *Endpoint) accessOne(ctx context.Context, peer Peer, key, addr uint64, buf []byte, way engine.Flags) error {
	done, failure := ep.engine.AccessNow(ctx, engine.Addr(peer), key, addr, buf, nil, engine.RMA|way|engine.Flags(ep.txFlags&Fence))
	if done && failure == nil {
		return nil
	}
	verb := wire.Write
	if way == engine.Read {
		verb = wire.Read
	}
	if done {
		return ep.provider.failure(verbNames[verb], failure)
	}
	return ep.access(ctx, &Op{Peer: peer, Buf: buf}, verb, []RemoteRegion{{key, addr, len(buf)}})
}

func (ep *Endpoint) await(ctx context.Context, r *engine.Request, a *request.Access) error {
	if failure := ep.engine.Access(ctx, r, a); failure != nil {
		return ep.provider.failure(verbNames[a.Verb], failure)
	}
	return nil
}

var verbNames = [...]string{wire.Write: "write", wire.Read: "read", wire.Atomic: "atomic", wire.Fetch: "atomic"}

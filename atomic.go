package weft

import (
	"context"
	"fmt"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// An Update is an atomic operation on a vector of a peer's elements, each of
// which is changed atomically by itself. [NewUpdate] makes one from typed slices.
//
// Elements must be aligned as Go aligns their type. Those of 32 and 64 bits that
// are aligned to their size are atomic against package sync/atomic in the peer's
// process too; the rest only against other updates.
// Updates from one endpoint to another apply in the order posted.
type Update struct {
	Op   AtomicOp
	Type Datatype

	// The vectors, in the byte order of this host, and all of one length.
	Operand []byte // unless Op is AtomicRead
	Compare []byte // only for the comparing operations
	Old     []byte // receives the values from before, unless it is nil

	// A posted update may have any of the three in pieces instead, as many as the
	// iov limit allows.
	OperandBufs, CompareBufs, OldBufs [][]byte
}

// Number is the constraint on the element types of an [Update].
type Number interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~uint | ~uintptr |
		~float32 | ~float64 | ~complex64 | ~complex128
}

// NewUpdate returns the update that uses the memory of the given slices, of
// which those that op does not need are nil. The comparing operations and
// [AtomicRead] need old.
func NewUpdate[T Number](op AtomicOp, operand, compare, old []T) Update {
	return Update{Op: op, Type: DatatypeOf[T](), Operand: sys.Bytes(operand), Compare: sys.Bytes(compare), Old: sys.Bytes(old)}
}

// Bytes returns the memory of s, to register as a region or to send.
func Bytes[T Number](s []T) []byte { return sys.Bytes(s) }

// AtomicLimit returns how many elements of type t one posted update can apply op
// to, returning the old values or not. It is zero if there is no such operation,
// or ep lacks the capability.
func (ep *Endpoint) AtomicLimit(op AtomicOp, t Datatype, old bool) int {
	need := CapAtomic | CapWrite
	if old {
		need = CapAtomic | CapRead
	}
	if ep.info.Caps&need != need {
		return 0
	}
	return ep.domain.AtomicLimit(op, t, old)
}

// AtomicLimit is [Endpoint.AtomicLimit] for an endpoint of d that has every capability.
func (d *Domain) AtomicLimit(op AtomicOp, t Datatype, old bool) int {
	if !atomics.Valid(op.code(), t.code(), old) {
		return 0
	}
	return rma.MaxAtomicBytes / t.Size()
}

// Atomic applies u at the given byte offset of a peer's region, and returns once
// that is done. It takes vectors of any length, and splits those beyond
// [Endpoint.AtomicLimit], so a failure may leave part of such a one applied.
//
// It fails as [Endpoint.Write] does, with [ErrInvalid] for a misaligned offset,
// and with [ErrNotSupported] for an operation that the type or the peer lacks.
func (ep *Endpoint) Atomic(ctx context.Context, to Peer, dst RemoteRegion, offset int, u Update) error {
	if u.OperandBufs != nil || u.CompareBufs != nil || u.OldBufs != nil {
		return opError("atomic", Address{}, errno.Invalid.With("only a posted update can be in pieces"))
	}
	flags := engine.Atomic | engine.Write
	if u.Old != nil {
		flags = engine.Atomic | engine.Read
	}
	if done, failure := ep.engine.AccessNow(ctx, engine.Addr(to), dst.Key, dst.Addr+uint64(offset), u.Old, sys.Alias[atomics.Update](&u), flags); !done {
		return ep.update(ctx, to, dst, offset, &u)
	} else if failure != nil {
		return ep.provider.failure("atomic", failure)
	}
	return nil
}

func (ep *Endpoint) update(ctx context.Context, to Peer, dst RemoteRegion, offset int, u *Update) error {
	total := max(len(u.Operand), len(u.Compare), len(u.Old))
	for _, n := range [...]int{len(u.Operand), len(u.Compare), len(u.Old)} {
		if n != 0 && n != total {
			return opError("atomic", Address{}, errno.Invalid.With(fmt.Sprintf("vectors of %d and of %d bytes", n, total)))
		}
	}
	var (
		r engine.Request
		a request.Access
	)
	r.Peer, r.Buf = engine.Addr(to), u.Old
	u.describe(&a)
	if addSegment(&a, dst.Slice(offset, total)); 0 < total && total <= rma.MaxAtomicBytes {
		return ep.await(ctx, &r, &a)
	}
	return ep.provider.failure("atomic", ep.engine.Update(ctx, &r, &a))
}

// PostAtomic starts to apply u to the segments, as [Endpoint.PostWrite] does a
// write. Op has no buffers. The operands are copied, and free at once; u.Old is
// Weft's until the completion.
func (ep *Endpoint) PostAtomic(op *Op, u Update, dst ...RemoteRegion) error {
	if op.Buf != nil || op.Bufs != nil {
		return opError("atomic", Address{}, errno.Invalid.With("the buffers belong in the Update"))
	}
	withOld := *op
	withOld.Buf, withOld.Bufs = u.Old, u.OldBufs
	var a request.Access
	u.describe(&a)
	return ep.postAccess(&withOld, &a, dst)
}

func (u *Update) describe(a *request.Access) {
	a.Operand.Buf, a.Operand.Bufs, a.Compare.Buf, a.Compare.Bufs = u.Operand, u.OperandBufs, u.Compare, u.CompareBufs
	a.Verb, a.Op, a.Type = wire.Atomic, uint8(u.Op.code()), uint8(u.Type.code())
	if u.Old != nil || u.OldBufs != nil {
		a.Verb = wire.Fetch
	}
}

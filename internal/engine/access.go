package engine

import (
	"context"
	"fmt"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// Remote access has no data path of its own. An access is a message that is
// matched by its segments instead of by a receive, and what a read returns is a
// message matched by the read's id. So both are eager, offered, pulled and
// canceled as any other. Neither needs credit, since neither ever waits.

// maxAccessing bounds the accesses that are under way on one connection.
const maxAccessing = 256

// An Access is the remote side of a request. The request's buffers hold what a
// write sends, or receive what a read or fetch returns.
type Access struct {
	wire.Access
	Operand, Compare Input // of an atomic; copied when it is accepted
	Defaults         Flags // the endpoint's
}

// An Input is bytes in one buffer or in several.
type Input struct {
	Buf  []byte
	Bufs [][]byte
}

func (in *Input) size() int { return sizeOf(in.Buf, in.Bufs) }

func (in *Input) appendTo(b []byte) []byte {
	b = append(b, in.Buf...)
	for _, piece := range in.Bufs {
		b = append(b, piece...)
	}
	return b
}

// remote is what an op has in addition if it is an access, at either end.
type remote struct {
	wire.Access
	// other is where the initiator's answer goes, or the target's atomic applies.
	other buffer.Vector

	// At the target.
	target    rma.Target
	requester uint64 // the initiator's id
	inServing list.Node[op]
}

func (o *op) makeRemote(a *wire.Access) *remote {
	if o.remote == nil {
		o.remote = new(remote)
	}
	o.remote.Access = *a
	return o.remote
}

// verbFlags returns the capabilities that an initiator needs for v, which are
// also the flags of its completion.
func verbFlags(v wire.Verb) Flags {
	return [...]Flags{wire.Write: RMA | Write, wire.Read: RMA | Read, wire.Atomic: Atomic | Write, wire.Fetch: Atomic | Read}[v]
}

// PostAccess starts an access whose outcome goes to the completion queue.
func (e *Endpoint) PostAccess(r *Request, a *Access) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.Lock()
	_, err := e.access(r, a, false)
	if err != nil {
		e.w.ReleaseHeld()
	}
	e.w.Unlock()
	return err
}

// A Step is one access of a transfer.
type Step struct {
	Request Request
	Access  Access

	bufs [wire.MaxSegments][]byte
}

// Gather adds a buffer to the step's request.
func (s *Step) Gather(b []byte) {
	s.Request.Bufs = append(s.bufs[:len(s.Request.Bufs)], b)
}

// Transfer makes the accesses that next describes until it reports false, many
// at a time, and waits for them all. It starts no more after one has failed, and
// returns the first failure. Next is called under the lock, with a blank step.
func (e *Endpoint) Transfer(ctx context.Context, next func(*Step) bool) *Failure {
	if err := e.enter(ctx); err != nil {
		return &Failure{Err: err}
	}
	defer e.w.Unlock()
	var (
		window        [64]*op
		started, done int
		failure       *Failure
		committed     bool
	)
	for more := true; more || done < started; {
		if more && started-done < len(window) {
			// The step is the worker's, because what a callback is given escapes.
			step := &e.w.nextStep
			if more = next(step); more {
				o, err := e.access(&step.Request, &step.Access, true)
				if window[started%len(window)] = o; err != nil {
					failure, more = &Failure{Err: err}, false
				} else {
					started++
				}
			}
			*step = Step{}
			continue
		}
		o := window[done%len(window)]
		failed := e.await(ctx, o).Failure()
		o.free()
		done++
		committed = committed || failed == nil || failed.Committed
		if failure == nil && failed != nil {
			failure, more = failed, false
		}
	}
	if failure != nil {
		failure.Committed = committed
	}
	return failure
}

// access accepts r. The op that it returns is of use only if it is blocking.
func (e *Endpoint) access(r *Request, a *Access, blocking bool) (*op, error) {
	flags, err := e.checkAccess(r, a)
	if err != nil {
		return nil, err
	}
	if !blocking && e.tx.full() {
		return nil, errno.Again
	}
	c, err := e.connTo(r.Peer)
	if err != nil {
		return nil, err
	}
	o := e.accept(&e.tx, r, flags, blocking)
	o.data = r.Data
	switch other := &o.makeRemote(&a.Access).other; a.Verb {
	case wire.Write:
		if o.buf.Set(r.Buf, r.Bufs); flags&Inject != 0 && !blocking {
			o.keepCopy()
		}
	case wire.Read:
		other.Set(r.Buf, r.Bufs)
	default:
		other.Set(r.Buf, r.Bufs)
		o.useCopy(buffer.Get(a.Operand.size() + a.Compare.size()))
		a.Compare.appendTo(a.Operand.appendTo(o.buf.First[:0]))
	}
	c.enqueue(o, accessing)
	return o, nil
}

// checkAccess returns the flags that r takes effect with. Whether the segments
// exist, and suit the operation, is for the target to say.
func (e *Endpoint) checkAccess(r *Request, a *Access) (Flags, error) {
	need, known := verbFlags(a.Verb), sendFlags&^kindFlags
	if a.Verb == wire.Read {
		known &^= RemoteData | Inject
	}
	flags := e.tx.reporting(r.flags(a.Defaults)&known) | need
	size, total := r.size(), 0
	for _, s := range a.Segments[:a.Count] {
		if total += s.Len; s.Len < 0 || total < 0 {
			return 0, errno.Invalid.With("a segment of negative length")
		}
	}
	switch {
	case e.phase != running:
		return 0, e.refusal(&e.tx, r, flags)
	case e.cfg.Caps&need != need:
		return 0, errno.NoSys.With("the endpoint lacks the capability for this kind of access")
	case e.tx.sink == nil:
		return 0, errNoQueue
	case r.Flags&^known != 0 || r.Tag|r.Ignore != 0:
		return 0, errno.Invalid.With(fmt.Sprintf("a tag, or flags %#x, make no sense on this access", uint64(r.Flags&^known)))
	case len(r.Bufs) > max(e.tx.IOVLimit, wire.MaxSegments) || len(r.Bufs) > 0 && r.Buf != nil:
		return 0, bufsRefusal(&e.tx, r)
	case need&Atomic != 0:
		return flags &^ Inject, checkAtomic(a, size, total)
	case size != total:
		return 0, errno.Invalid.With(fmt.Sprintf("%d local bytes and %d remote ones", size, total))
	}
	return e.checkInject(r, flags)
}

func checkAtomic(a *Access, results, total int) error {
	operands := atomics.Op(a.Op).Operands()
	switch {
	case total > rma.MaxAtomicBytes:
		return errno.MessageSize.With(fmt.Sprintf("%d bytes, and the limit for one atomic operation is %d", total, rma.MaxAtomicBytes))
	case a.Operand.size() != min(operands, 1)*total || a.Compare.size() != operands/2*total || a.Verb == wire.Fetch && results != total:
		return errno.Invalid.With(fmt.Sprintf("%d remote bytes, with %d of operands, %d to compare and %d for old values",
			total, a.Operand.size(), a.Compare.size(), results))
	}
	return nil
}

// answerTo returns the read or fetch that the answer f is for, ready to receive
// it, or nil if that has been canceled.
func (c *conn) answerTo(f *wire.Frame, length int) (*op, error) {
	o, err := c.asked(f.Tag)
	switch {
	case err != nil:
		return nil, err
	case o == nil:
		if f.Kind == wire.Offer {
			c.emit(&wire.Frame{Kind: wire.Done, ID: f.ID})
		}
		return nil, nil
	case !o.wantAnswer || o.stage != waiting || length != o.remote.other.Len:
		return nil, errno.Protocol.With("an answer that was not asked for")
	}
	c.unlink(o)
	o.wantAnswer = false
	o.buf, o.remote.other = o.remote.other, o.buf
	return o, nil
}

// refused handles the target's Refuse.
func (c *conn) refused(f *wire.Frame) error {
	o, err := c.asked(f.ID)
	switch {
	case o == nil:
		return err
	case o.flags&(Read|Write) == 0 || !o.wantDone && !o.wantAnswer:
		return errno.Protocol.With("a refusal of something that is not an access")
	}
	code := f.Code
	switch code {
	case errno.NoKey, errno.Fault, errno.Access, errno.Invalid, errno.NotSupported, errno.Busy, errno.Shutdown, errno.ConnAborted:
	default:
		code = errno.IO
	}
	why := "refused by the target"
	if code == errno.Invalid {
		why = "the target is misaligned for the type, or not a whole number of elements"
	}
	// Only an access that was cut short can have changed anything.
	o.failure = &Failure{Err: code.With(why), Name: c.name, Committed: code == errno.ConnAborted}
	c.stopSending(o)
	return nil
}

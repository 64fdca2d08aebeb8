package request

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// Refusals that the engine makes too.
var (
	ErrNoQueue     = errno.BadState.With("no completion queue is in use for that direction")
	ErrNotDatagram = errno.NoSys.With("a DGRAM endpoint has plain sends and receives only")
)

// Admit returns the flags that the send or receive r takes effect with, or why it does not.
func (s *Side) Admit(r *Request, defaults Flags) (Flags, error) {
	flags := r.flags(defaults)
	if flags&Tagged == 0 {
		flags |= Msg
	}
	if flags&^s.allowed != 0 || flags&Kinds == Kinds || (r.Tag|r.Ignore)&noTag(flags) != 0 || !r.fits(s.limits.IOVLimit) {
		return 0, s.refusal(r, flags)
	}
	return s.reporting(flags) | s.Events&(Send|Recv), r.Counter.Err()
}

// noTag returns the bits that the tag of a request with these flags must not have.
func noTag(flags Flags) uint64 { return uint64(flags&Tagged/Tagged) - 1 }

// refusal says why s did not admit r, which would have had the given flags.
func (s *Side) refusal(r *Request, flags Flags) error {
	known, what := recvFlags, "receive"
	if s.Events&Send != 0 {
		known, what = sendFlags, "send"
	}
	switch {
	case s.shut != nil:
		return s.shut
	case flags&^known != 0 || flags&Kinds == Kinds:
		return errno.Invalid.With(fmt.Sprintf("flags %#x make no sense on a %s", uint64(r.Flags), what))
	case s.allowed == 0 && s.rules.Caps&s.Events&(Send|Recv) != 0:
		return ErrNoQueue
	case s.allowed == 0:
		return errno.NoSys.With("the endpoint lacks the capability to " + what)
	case flags&^s.allowed&Tagged != 0:
		return errno.NoSys.With("the endpoint lacks the capability for tagged messages")
	case flags&^s.allowed&Msg != 0:
		return errno.NoSys.With("the endpoint lacks the capability for untagged messages")
	case flags&^s.allowed != 0:
		return errno.NoSys.With("the endpoint lacks the capability for multi-receive buffers")
	case flags&Tagged == 0 && r.Tag|r.Ignore != 0:
		return errno.Invalid.With("a tag or mask without the flag Tagged")
	default:
		return s.bufsRefusal(r)
	}
}

func (s *Side) bufsRefusal(r *Request) error {
	if r.Device.Len() > 0 {
		return errno.Invalid.With("Device is set as well as Buf or Bufs")
	}
	if r.Buf != nil {
		return errno.Invalid.With("both Buf and Bufs are set")
	}
	return errno.Invalid.With(fmt.Sprintf("%d buffers, and the limit is %d", len(r.Bufs), s.limits.IOVLimit))
}

// CheckInject refuses what cannot be injected, unless that was only the default.
func (s *Side) CheckInject(r *Request, flags Flags) (Flags, error) {
	switch {
	case flags&Inject == 0 || r.Size() <= s.rules.InjectSize+s.rules.Prefix && r.Device.Len() == 0:
		return flags, nil
	case r.Flags&Inject == 0:
		return flags &^ Inject, nil
	case r.Device.Len() > 0:
		return 0, errno.NoSys.With("a device's memory cannot be injected")
	}
	return 0, errno.MessageSize.With(fmt.Sprintf("%d bytes, and the inject size is %d", r.Size(), s.rules.InjectSize))
}

// AdmitAccess returns the flags that r takes effect with. Whether the segments
// exist, and suit the operation, is for the target to say.
func (s *Side) AdmitAccess(r *Request, a *Access) (Flags, error) {
	need, known := FlagsOf(a.Verb), sendFlags&^Kinds
	if a.Verb == wire.Read {
		known &^= RemoteData | Inject
	}
	flags := s.reporting(r.flags(a.Defaults)&known) | need
	size, total := r.Size(), 0
	for _, segment := range a.Segments[:a.Count] {
		if total += segment.Len; segment.Len < 0 || total < 0 {
			return 0, errno.Invalid.With("a segment of negative length")
		}
	}
	switch {
	case s.shut != nil:
		return 0, s.shut
	case s.rules.Caps&need != need:
		return 0, errno.NoSys.With("the endpoint lacks the capability for this kind of access")
	case s.Sink == nil:
		return 0, ErrNoQueue
	case r.Counter.Err() != nil:
		return 0, r.Counter.Err()
	case r.Flags&^known != 0 || r.Tag|r.Ignore != 0:
		return 0, errno.Invalid.With(fmt.Sprintf("a tag, or flags %#x, make no sense on this access", uint64(r.Flags&^known)))
	case !r.fits(max(s.limits.IOVLimit, wire.MaxSegments)):
		return 0, s.bufsRefusal(r)
	case need&Atomic != 0 && r.Device.Len() > 0:
		return 0, errno.NoSys.With("atomic operations take no device's memory")
	case need&Atomic != 0:
		return flags &^ Inject, checkAtomic(a, size, total)
	case size != total:
		return 0, errno.Invalid.With(fmt.Sprintf("%d local bytes and %d remote ones", size, total))
	}
	return s.CheckInject(r, flags)
}

func checkAtomic(a *Access, results, total int) error {
	operands := atomics.Op(a.Op).Operands()
	switch {
	case total > rma.MaxAtomicBytes:
		return errno.MessageSize.With(fmt.Sprintf("%d bytes, and the limit for one atomic operation is %d", total, rma.MaxAtomicBytes))
	case a.Operand.Size() != min(operands, 1)*total || a.Compare.Size() != operands/2*total || a.Verb == wire.Fetch && results != total:
		return errno.Invalid.With(fmt.Sprintf("%d remote bytes, with %d of operands, %d to compare and %d for old values",
			total, a.Operand.Size(), a.Compare.Size(), results))
	}
	return nil
}

// CheckSpecial checks a receive that has any of the [Specials].
func (s *Side) CheckSpecial(r *Request, flags Flags, blocking bool) error {
	switch {
	case s.rules.Datagrams:
		return ErrNotDatagram
	case flags&MultiRecv != 0 && (flags&(Peek|Claim|Discard) != 0 || blocking):
		return errno.Invalid.With("MultiRecv goes only with a plain posted receive")
	case flags&MultiRecv != 0 && len(r.Bufs) > 1:
		return errno.Invalid.With("a multi-receive buffer must be in one piece")
	case flags&MultiRecv != 0 && r.Device.Len() > 0:
		return errno.NoSys.With("a multi-receive buffer must be host memory")
	case flags&(Peek|Claim|Discard) == Discard:
		return errno.Invalid.With("Discard needs Peek or Claim")
	case flags&(Peek|Claim|Discard) == Peek|Claim|Discard:
		return errno.Invalid.With("a peek can claim or discard, not both")
	}
	return nil
}

// AdmitBlocks returns the flags that a transfer takes effect with, and its notice, if it has one, with its own.
func (s *Side) AdmitBlocks(asked, defaults Flags, given *Request) (flags Flags, notice Request, err error) {
	a := Access{Access: wire.Access{Verb: VerbOf(asked)}, Defaults: defaults &^ Inject}
	if way := asked & (Read | Write); way != Read && way != Write || asked&(RemoteData|Inject) != 0 {
		return 0, notice, errno.Invalid.With("a transfer takes either of the flags Read and Write, and neither RemoteData nor Inject")
	}
	if flags, err = s.AdmitAccess(&Request{Flags: asked &^ (Read | Write)}, &a); err == nil && given != nil {
		notice = *given
		notice.Flags, err = s.Admit(given, defaults)
		notice.Flags &^= Report | Inject | Fence | More
	}
	return flags, notice, err
}

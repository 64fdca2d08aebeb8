package engine

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/errno"
)

var errNoQueue = errno.BadState.With("no completion queue is in use for that direction")

// admitRequest returns the flags that r takes effect with on side s, or why it does not.
func (e *Endpoint) admitRequest(s *side, r *Request, defaults Flags) (Flags, error) {
	flags := r.flags(defaults)
	if flags&Tagged == 0 {
		flags |= Msg
	}
	if flags&^s.allowed != 0 || flags&kindFlags == kindFlags || (r.Tag|r.Ignore)&noTag(flags) != 0 ||
		len(r.Bufs) > 0 && (len(r.Bufs) > s.IOVLimit || r.Buf != nil) {
		return 0, e.refusal(s, r, flags)
	}
	return s.reporting(flags) | s.events&(Send|Recv), nil
}

// noTag returns the bits that the tag of a request with these flags must not have.
func noTag(flags Flags) uint64 { return uint64(flags&Tagged/Tagged) - 1 }

// refusal says why side s did not admit r, which would have had the given flags.
func (e *Endpoint) refusal(s *side, r *Request, flags Flags) error {
	known, what := recvFlags, "receive"
	if s == &e.tx {
		known, what = sendFlags, "send"
	}
	switch {
	case e.phase == closing:
		return errClosed
	case e.phase == shutDown && s == &e.tx:
		return errShutDown
	case e.sharedRx != nil && s == &e.rx:
		return errno.NoSys.With("the endpoint receives through a shared context")
	case flags&^known != 0 || flags&kindFlags == kindFlags:
		return errno.Invalid.With(fmt.Sprintf("flags %#x make no sense on a %s", uint64(r.Flags), what))
	case s.allowed == 0 && e.cfg.Caps&s.events&(Send|Recv) != 0:
		return errNoQueue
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
		return bufsRefusal(s, r)
	}
}

func bufsRefusal(s *side, r *Request) error {
	if r.Buf != nil {
		return errno.Invalid.With("both Buf and Bufs are set")
	}
	return errno.Invalid.With(fmt.Sprintf("%d buffers, and the limit is %d", len(r.Bufs), s.IOVLimit))
}

// checkInject refuses to inject too much, unless that was only the default.
func (e *Endpoint) checkInject(r *Request, flags Flags) (Flags, error) {
	switch {
	case flags&Inject == 0 || r.size() <= e.cfg.InjectSize+e.cfg.Prefix:
		return flags, nil
	case r.Flags&Inject == 0:
		return flags &^ Inject, nil
	}
	return 0, errno.MessageSize.With(fmt.Sprintf("%d bytes, and the inject size is %d", r.size(), e.cfg.InjectSize))
}

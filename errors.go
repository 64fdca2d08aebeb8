package weft

import (
	"cmp"
	"errors"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/blocks"
	"github.com/weft-fabric/weft/internal/errno"
)

// An Errno classifies a failure. Its value is libfabric's FI_E* code on Linux.
// Every error from this package matches one under [errors.Is], and yields it
// to [errors.As].
type Errno int

// The classes of failure, with their names in libfabric.
const (
	ErrNoEntry      = Errno(errno.NoEntry)      // FI_ENOENT: nothing by that context or handle
	ErrIO           = Errno(errno.IO)           // FI_EIO: a failure of no other class, or possible loss on Close
	ErrAgain        = Errno(errno.Again)        // FI_EAGAIN: the queue is full; poll, then post again
	ErrNoMemory     = Errno(errno.NoMemory)     // FI_ENOMEM
	ErrAccess       = Errno(errno.Access)       // FI_EACCES: a region does not allow it, or a key or certificate is wrong
	ErrRange        = Errno(errno.Fault)        // FI_EFAULT: an access reaches outside its region
	ErrBusy         = Errno(errno.Busy)         // FI_EBUSY: another object still uses this one, or a limit is reached
	ErrInvalid      = Errno(errno.Invalid)      // FI_EINVAL
	ErrTooManyFiles = Errno(errno.TooManyFiles) // FI_EMFILE
	ErrNoSys        = Errno(errno.NoSys)        // FI_ENOSYS: this endpoint or system lacks the operation
	ErrNoMessage    = Errno(errno.NoMessage)    // FI_ENOMSG: a peek found nothing
	ErrNoData       = Errno(errno.NoData)       // FI_ENODATA: no provider matches the hints
	ErrProtocol     = Errno(errno.Protocol)     // EPROTO: the peer sent what it may not
	ErrMessageSize  = Errno(errno.MessageSize)  // FI_EMSGSIZE: too long to inject, or for a datagram
	ErrNotSupported = Errno(errno.NotSupported) // FI_EOPNOTSUPP: the peer lacks the operation
	ErrAddrInUse    = Errno(errno.AddrInUse)    // FI_EADDRINUSE
	ErrAddrNotAvail = Errno(errno.AddrNotAvail) // FI_EADDRNOTAVAIL: not of this host, no free port, or an unknown sender
	ErrConnAborted  = Errno(errno.ConnAborted)  // FI_ECONNABORTED: in mid-transfer, the sender canceled or the region closed
	ErrConnReset    = Errno(errno.ConnReset)    // FI_ECONNRESET: the peer died or the connection broke
	ErrNotConnected = Errno(errno.NotConnected) // FI_ENOTCONN
	ErrShutdown     = Errno(errno.Shutdown)     // FI_ESHUTDOWN: the peer closed its endpoint
	ErrTimedOut     = Errno(errno.TimedOut)     // FI_ETIMEDOUT: a silent peer, or a context's deadline
	ErrConnRefused  = Errno(errno.ConnRefused)  // FI_ECONNREFUSED
	ErrUnreachable  = Errno(errno.Unreachable)  // FI_EHOSTUNREACH: no route, or a name that does not resolve
	ErrCanceled     = Errno(errno.Canceled)     // FI_ECANCELED: by Cancel, Close or a context
	ErrBadState     = Errno(errno.BadState)     // FI_EOPBADSTATE: a call out of order, or after Close
	ErrTruncated    = Errno(errno.Truncated)    // FI_ETRUNC: the message was longer than the buffer
	ErrNoKey        = Errno(errno.NoKey)        // FI_ENOKEY: no region has the key, or the one asked for is taken
)

// Error returns a few words for e.
func (e Errno) Error() string { return errno.Code(e).Error() }

// Is makes [ErrNoSys] and [ErrNotSupported] match [errors.ErrUnsupported].
func (e Errno) Is(target error) bool {
	return target == errors.ErrUnsupported && (e == ErrNoSys || e == ErrNotSupported)
}

// An Error describes a failed call or operation. [ErrAgain] and [ErrNoMessage]
// are routine, and come bare instead.
type Error struct {
	Op   string  // what failed, such as "send" or "listen"
	Addr Address // the peer or local address concerned, if any
	Code Errno   // the class of failure
	Err  error   // the cause

	// Committed reports that a failed send may have arrived all the same, that a
	// failed write or atomic operation may have changed the region, or that a failed
	// receive consumed the message that its result describes.
	// When it is false the operation had no effect.
	Committed bool
}

// Error returns the call, the address and the cause.
func (e *Error) Error() string {
	s := "weft: " + e.Op
	if e.Addr != (Address{}) {
		s += " " + e.Addr.String()
	}
	return s + ": " + e.cause().Error()
}

// Unwrap returns the class and the cause.
func (e *Error) Unwrap() []error { return []error{e.Code, e.cause()} }

func (e *Error) cause() error { return cmp.Or[error](e.Err, e.Code) }

// opError turns a failure from any layer into what the API returns.
func opError(op string, addr Address, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errno.Again):
		return ErrAgain
	case errors.Is(err, errno.NoMessage):
		return ErrNoMessage
	}
	if bad, ok := errors.AsType[*blocks.Error](err); ok {
		err = (*BlockError)(bad)
	}
	return &Error{Op: op, Addr: addr, Code: Errno(errno.Of(err)), Err: err}
}

// failure returns the error of an operation, or nil.
func (p apiProvider) failure(op string, f *engine.Failure) error {
	if f == nil {
		return nil
	}
	err := opError(op, p.address(f.Name), f.Err)
	if e, ok := err.(*Error); ok { //nolint:errorlint // it was made just above
		e.Committed = f.Committed
	}
	return err
}

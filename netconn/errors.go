package netconn

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/weft-fabric/weft"
)

var (
	errStranger = fmt.Errorf("the peer does not speak %s: %w", greeting, weft.ErrProtocol)
	errGarbled  = fmt.Errorf("the peer's messages do not form a stream: %w", weft.ErrProtocol)
)

// socketErrors holds what a socket reports in place of Weft's failures.
var socketErrors = map[weft.Errno]syscall.Errno{
	weft.ErrAccess:       syscall.EACCES,
	weft.ErrAddrInUse:    syscall.EADDRINUSE,
	weft.ErrAddrNotAvail: syscall.EADDRNOTAVAIL,
	weft.ErrConnAborted:  syscall.ECONNRESET,
	weft.ErrConnRefused:  syscall.ECONNREFUSED,
	weft.ErrConnReset:    syscall.ECONNRESET,
	weft.ErrNotConnected: syscall.EPIPE,
	weft.ErrShutdown:     syscall.ECONNRESET,
	weft.ErrTimedOut:     syscall.ETIMEDOUT,
	weft.ErrTooManyFiles: syscall.EMFILE,
	weft.ErrUnreachable:  syscall.EHOSTUNREACH,
}

// A socketError is a failure of Weft's that also matches a socket's.
type socketError struct {
	error
	like syscall.Errno
}

func (e socketError) Unwrap() []error { return []error{e.error, e.like} }
func (e socketError) Timeout() bool   { return e.like.Timeout() }

// opError describes a failure as package net does. Either address may be nil.
func opError(op string, source, addr net.Addr, err error) error {
	if code, ok := errors.AsType[weft.Errno](err); ok && socketErrors[code] != 0 {
		err = socketError{err, socketErrors[code]}
	}
	return &net.OpError{Op: op, Net: "weft", Source: source, Addr: addr, Err: err}
}

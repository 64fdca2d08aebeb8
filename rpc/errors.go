package rpc

import (
	"context"
	"errors"
	"strconv"
)

// The reasons for which a server does not run a call.
var (
	ErrNoMethod = errors.New("the server has no such method")
	ErrRefused  = errors.New("the server is shutting down, or has too many calls of this client")
	// ErrTooLarge is also for a reply that the client does not take.
	ErrTooLarge = errors.New("the message is longer than its receiver's MaxSize")
)

// An Error is the failure of a call.
type Error struct {
	Method string
	// Err is a [RemoteError], one of this package's errors, a context's, or a failure of the endpoint.
	Err error
	// MayHaveRun is false only if the handler has not been called and will not be, so
	// that it is safe to make the call again.
	MayHaveRun bool
}

// Error returns the method and the cause.
func (e *Error) Error() string { return "rpc: call " + strconv.Quote(e.Method) + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// A RemoteError is the text of an error that a handler has returned.
type RemoteError string

// Error returns that text, quoted unless it is plain.
func (e RemoteError) Error() string {
	if !strconv.CanBackquote(string(e)) {
		return strconv.Quote(string(e))
	}
	return string(e)
}

// notRun holds the errors of the statuses that say so.
var notRun = [statuses]error{noMethod: ErrNoMethod, refused: ErrRefused, tooLarge: ErrTooLarge, malformed: errMalformed, expired: context.DeadlineExceeded}

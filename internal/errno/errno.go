// Package errno holds libfabric's error codes, by which every layer of Weft
// classifies its failures.
package errno

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Code is an FI_E* value as libfabric numbers it on Linux.
type Code int

// The codes that Weft reports.
const (
	NoEntry      Code = 2
	IO           Code = 5
	Again        Code = 11
	NoMemory     Code = 12
	Access       Code = 13
	Fault        Code = 14
	Busy         Code = 16
	Invalid      Code = 22
	TooManyFiles Code = 24
	NoSys        Code = 38
	NoMessage    Code = 42
	NoData       Code = 61
	Protocol     Code = 71
	MessageSize  Code = 90
	NotSupported Code = 95
	AddrInUse    Code = 98
	AddrNotAvail Code = 99
	ConnAborted  Code = 103
	ConnReset    Code = 104
	NotConnected Code = 107
	Shutdown     Code = 108
	TimedOut     Code = 110
	ConnRefused  Code = 111
	Unreachable  Code = 113
	Canceled     Code = 125
	BadState     Code = 258
	Truncated    Code = 265
	NoKey        Code = 266
)

var texts = map[Code]string{
	NoEntry:      "no such entry",
	IO:           "input/output error",
	Again:        "try again",
	NoMemory:     "out of memory",
	Access:       "permission denied",
	Fault:        "range outside the region",
	NoKey:        "no such key",
	Busy:         "object in use",
	Invalid:      "invalid argument",
	TooManyFiles: "too many open files",
	NoSys:        "operation not offered",
	NoMessage:    "no matching message",
	NoData:       "no provider matches",
	Protocol:     "protocol violation",
	MessageSize:  "message too long",
	NotSupported: "operation not supported by the peer",
	AddrInUse:    "address in use",
	AddrNotAvail: "address not available",
	ConnAborted:  "transfer aborted",
	ConnReset:    "connection lost",
	NotConnected: "not connected",
	Shutdown:     "peer has closed",
	TimedOut:     "timed out",
	ConnRefused:  "connection refused",
	Unreachable:  "peer unreachable",
	Canceled:     "operation canceled",
	BadState:     "operation not allowed in this state",
	Truncated:    "message truncated",
}

func (c Code) Error() string {
	if s, ok := texts[c]; ok {
		return s
	}
	return "fabric error " + strconv.Itoa(int(c))
}

// With returns an error of code c that adds the given detail to its text.
func (c Code) With(detail string) error { return fmt.Errorf("%w: %s", c, detail) }

// Wrap returns an error of code c that was caused by err.
func (c Code) Wrap(err error) error { return fmt.Errorf("%w: %w", c, err) }

// Detail returns the text of err without that of its code.
func Detail(err error) string { return strings.TrimPrefix(err.Error(), Of(err).Error()+": ") }

// Of classifies err, which may come from Weft, a context or the system.
func Of(err error) Code {
	if c, ok := errors.AsType[Code](err); ok {
		return c
	}
	if errors.Is(err, context.Canceled) {
		return Canceled
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return TimedOut
	}
	for _, s := range system {
		if errors.Is(err, s.err) {
			return s.code
		}
	}
	return IO
}

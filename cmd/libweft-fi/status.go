//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft-fabric/weft"
)

// The codes that only C has a use for.
const (
	errAvail    = weft.Errno(C.FI_EAVAIL)
	errBadFlags = weft.Errno(C.FI_EBADFLAGS)
	errNoOption = weft.Errno(C.FI_ENOPROTOOPT)
	errNoCQ     = weft.Errno(C.FI_ENOCQ)
	errNoEQ     = weft.Errno(C.FI_ENOEQ)
	errTooSmall = weft.Errno(C.FI_ETOOSMALL)
)

func invalid(why string) error { return refusal(weft.ErrInvalid, why) }

func refusal(code weft.Errno, why string) error { return fmt.Errorf("%w: %s", code, why) }

func codeOf(err error) weft.Errno {
	code, _ := errors.AsType[weft.Errno](err)
	return cmp.Or(code, weft.ErrIO)
}

// status returns err as C expects it. Its text, which has no other way out,
// goes to the log.
func status(err error) C.int {
	if err == nil {
		return 0
	}
	if code, bare := err.(weft.Errno); bare { //nolint:errorlint // a bare code has no text to log
		return -C.int(code)
	}
	logger.Warn(err.Error())
	return -C.int(codeOf(err))
}

// badPeer gives a handle that is not in the address vector the code that it has in C.
func badPeer(err error) error {
	if errors.Is(err, weft.ErrNoEntry) {
		return fmt.Errorf("%w: %w", weft.ErrInvalid, err)
	}
	return err
}

//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// The codes that only C has a use for.
const (
	errAvail    = weft.Errno(C.FI_EAVAIL)
	errBadFlags = weft.Errno(C.FI_EBADFLAGS)
	errNoOption = weft.Errno(C.FI_ENOPROTOOPT)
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

// maxErrData is the most data that an error entry can have.
const maxErrData = 256

// A failures fills in the error entries of one queue.
type failures struct {
	api  version
	mu   sync.Mutex
	data unsafe.Pointer // C memory for callers that bring none; made on first use
}

// export fills in out, and as much of data as there is room for.
func (f *failures) export(out *C.struct_failure, code, cause weft.Errno, data []byte) {
	out.err, out.prov_errno = C.int(code), C.int(cause)
	sized := f.api >= v1_5
	if sized && out.data_size > 0 && out.data != 0 {
		out.data_size = C.size_t(copy(view(*(*unsafe.Pointer)(unsafe.Pointer(&out.data)), out.data_size), data))
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.data == nil {
		f.data = C.malloc(maxErrData)
	}
	n := copy(view(f.data, maxErrData), data)
	if out.data = C.uintptr_t(uintptr(f.data)); n == 0 {
		out.data = 0
	}
	if sized {
		out.data_size = C.size_t(n)
	}
}

// room returns how much data export will pass on.
func (f *failures) room(out *C.struct_failure) int {
	if f.api >= v1_5 && out.data_size > 0 && out.data != 0 {
		return int(min(out.data_size, maxErrData))
	}
	return maxErrData
}

func (f *failures) free() { C.free(f.data) }

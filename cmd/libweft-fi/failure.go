//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// maxErrData is the most data that an error entry can have.
const maxErrData = 256

// failures fills in the error entries of one queue, and remembers the last.
//
// An error's text is not its data, since many programs leave the fields for that
// unset and live only because libfabric's providers seldom have any.
type failures struct {
	api version

	mu   sync.Mutex
	code weft.Errno
	last *lastFailure // in C memory, made on first use
}

type lastFailure struct {
	data [maxErrData]byte
	text [512]byte
}

// export fills in out for err, which C is to know by the given code.
func (f *failures) export(out *C.struct_failure, code weft.Errno, err error, data []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last == nil {
		f.last = (*lastFailure)(C.malloc(C.size_t(unsafe.Sizeof(*f.last))))
	}
	f.code = codeOf(err)
	copy(f.last.text[:], terminated(err.Error(), len(f.last.text)))
	out.err, out.prov_errno = C.int(code), C.int(f.code)

	sized := f.api >= v1_5
	if sized && out.data_size > 0 {
		if n := min(out.data_size, C.size_t(len(data))); n == 0 {
			out.data_size = 0
		} else {
			out.data_size = C.size_t(copy(view(*(*unsafe.Pointer)(unsafe.Pointer(&out.data)), n), data))
		}
		return
	}
	n := copy(f.last.data[:], data)
	if out.data = C.uintptr_t(uintptr(unsafe.Pointer(&f.last.data))); n == 0 {
		out.data = 0
	}
	if sized {
		out.data_size = C.size_t(n)
	}
}

// text returns that of the last error if it had the given code, or nil.
func (f *failures) text(code weft.Errno) *C.char {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last == nil || f.code != code {
		return nil
	}
	return (*C.char)(unsafe.Pointer(&f.last.text))
}

func (f *failures) free() { C.free(unsafe.Pointer(f.last)) }

//export weftErrorText
func weftErrorText(handle C.handle_t, code C.int) *C.char {
	switch q := objectAt(handle).(type) {
	case *completionQueue:
		return q.failures.text(weft.Errno(code))
	case *eventQueue:
		return q.failures.text(weft.Errno(code))
	}
	return nil
}

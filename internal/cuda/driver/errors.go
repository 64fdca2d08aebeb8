package driver

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/weft-fabric/weft/internal/errno"
)

// The reasons for which CUDA cannot be used at all.
var (
	ErrNoLibrary = errors.New("CUDA's library libcuda.so.1 is missing")
	ErrNoDriver  = errors.New("no usable CUDA driver is running")
	ErrNoDevice  = errors.New("there is no CUDA device")
)

// A failure is what a call of the driver has returned.
type failure struct {
	call   string
	result result
}

func (f failure) Error() string {
	var name *byte
	if lib.errorName.call(uintptr(f.result), uintptr(unsafe.Pointer(&name))) != nil || name == nil {
		return fmt.Sprintf("%s: CUDA error %d", f.call, f.result)
	}
	return f.call + ": " + text(name)
}

func (f *function) check(r result) error {
	if r == success {
		return nil
	}
	if f == &lib.errorName {
		return errno.Invalid // naming this one would not end
	}
	return r.code().Wrap(failure{f.name, r})
}

// failedWith reports whether err comes of a call that returned r.
func failedWith(err error, r result) bool {
	f, ok := errors.AsType[failure](err)
	return ok && f.result == r
}

func (r result) code() errno.Code {
	switch r {
	case invalidValue, invalidDevice, invalidHandle:
		return errno.Invalid
	case outOfMemory:
		return errno.NoMemory
	case invalidContext, contextIsGone:
		return errno.BadState
	case alreadyMapped, deviceIsClaimed:
		return errno.Busy
	case illegalAddress:
		return errno.Fault
	case notPermitted:
		return errno.Access
	case notSupported, noPeerAccess:
		return errno.NoSys
	}
	return errno.IO
}

//go:build linux && (amd64 || arm64) && !portable

package dl

import (
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
)

// A function is the address of one in C.
type function uintptr

// call is for the control path, since it allocates. A pointer is converted in the list of arguments.
//
//go:uintptrescapes
func (f function) call(args ...uintptr) int32 {
	result, _, _ := purego.SyscallN(uintptr(f), args...)
	return int32(result)
}

// text is call for a function that returns a string.
//
//go:uintptrescapes
func (f function) text(args ...uintptr) (s string, ok bool) {
	result, _, _ := purego.SyscallN(uintptr(f), args...)
	return unix.BytePtrToString(*(**byte)(unsafe.Pointer(&result))), result != 0
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

// check turns the result of a call into an error.
func (l *library) check(name string, result int32) error {
	switch {
	case result >= 0:
		return nil
	case result == -errAgain:
		return errno.Again
	}
	// Its code is not passed on, since the engine acts on those of its own sockets.
	words, _ := l.strerror.text(uintptr(-result))
	return errno.IO.With(fmt.Sprintf("libfabric's %s: %s", name, words))
}

func (o *cObject) close() bool { return o.ops.close.call(uintptr(unsafe.Pointer(o))) == 0 }

func (o *cObject) bind(other *cObject, flags uintptr) int32 {
	return o.ops.bind.call(uintptr(unsafe.Pointer(o)), uintptr(unsafe.Pointer(other)), flags)
}

func (o *cObject) enable() int32 {
	return o.ops.control.call(uintptr(unsafe.Pointer(o)), controlEnable, 0)
}

//go:build linux && (amd64 || arm64) && !portable

package ccall

import (
	"unsafe"

	_ "github.com/ebitengine/purego" // sets up threads that can run C
)

// A Frame is room for one call at a time. As part of an object on the heap, it allocates nothing.
type Frame struct {
	function uintptr
	args     [6]uintptr
}

// Call calls a function that is not variadic, and returns the low half of its result. Pointers
// among the arguments must be to the heap, and kept alive by the caller.
func (f *Frame) Call(function uintptr, args ...uintptr) int32 {
	f.function = function
	copy(f.args[:], args)
	return cgocall(enter, unsafe.Pointer(f))
}

// enter is the address of a C function that takes a frame, loads its arguments and jumps to its function.
var enter uintptr

//go:linkname cgocall runtime.cgocall
func cgocall(function uintptr, arg unsafe.Pointer) int32

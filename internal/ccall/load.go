//go:build linux && (amd64 || arm64) && !portable

package ccall

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// The linker keeps the reason for a failure with the thread, which purego may leave before it asks.

// Open is dlopen.
func Open(file string, mode int) (handle uintptr, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(file, mode)
}

// Symbol is dlsym, for a caller that reports its error.
func Symbol(handle uintptr, name string) (address uintptr, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlsym(handle, name)
}

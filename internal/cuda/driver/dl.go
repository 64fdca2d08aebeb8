//go:build linux && (amd64 || arm64) && !portable

package driver

import (
	"fmt"
	"syscall"

	"github.com/ebitengine/purego"

	"github.com/weft-fabric/weft/internal/ccall"
	"github.com/weft-fabric/weft/internal/errno"
)

func openLibrary() (uintptr, error) {
	handle, err := ccall.Open("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return 0, errno.NoSys.Wrap(fmt.Errorf("%w: %w", ErrNoLibrary, err))
	}
	return handle, nil
}

// symbol returns zero if the library lacks the name.
func symbol(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name)
	return address
}

func invoke(address uintptr, args []uintptr) result {
	r, _, _ := purego.SyscallN(address, args...)
	return result(r)
}

func closeOnExec(fd int) { syscall.CloseOnExec(fd) }

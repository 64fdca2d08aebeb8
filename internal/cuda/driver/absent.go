//go:build !linux || !(amd64 || arm64) || portable

package driver

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/errno"
)

func openLibrary() (uintptr, error) {
	return 0, errno.NoSys.Wrap(fmt.Errorf("%w: Weft loads it only on Linux for amd64 or arm64, without the tag portable", ErrNoLibrary))
}

func symbol(uintptr, string) uintptr   { return 0 }
func invoke(uintptr, []uintptr) result { return notSupported }
func closeOnExec(int)                  {}

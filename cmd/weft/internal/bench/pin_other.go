//go:build !linux

package bench

import (
	"errors"
	"runtime"
)

// Pin fails: it needs Linux.
func Pin(int) error { return errors.New("pinning to a CPU is not supported on " + runtime.GOOS) }

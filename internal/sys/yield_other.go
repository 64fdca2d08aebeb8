//go:build !linux

package sys

import "runtime"

// Yield offers this core to the goroutines that do the I/O here.
func Yield() { runtime.Gosched() }

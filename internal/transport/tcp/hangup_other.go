//go:build !linux && !darwin && !windows

package tcp

// hungUp cannot tell on this system.
func hungUp(uintptr) bool { return false }

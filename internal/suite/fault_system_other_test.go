//go:build unix && !linux

package suite

import "syscall"

func childAttr() *syscall.SysProcAttr { return nil }

// faultFreeMemory returns zero, for unknown.
func faultFreeMemory() int64 { return 0 }

func faultUseHugePages([]byte) {}

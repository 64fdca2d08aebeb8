//go:build !race

package sys

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Publish stores v after all earlier reads and writes. Unlike an atomic store it
// does not wait for that, so later reads may come first.
func Publish(p *atomic.Uint64, v uint64) { *(*uint64)(unsafe.Pointer(p)) = v }

// Goroutine returns a number that no other live goroutine has.
func Goroutine() uintptr

// The commands of membarrier(2).
const (
	orderThreads    = 1 << 3
	registerThreads = 1 << 4
)

var (
	registering sync.Once
	registered  atomic.Bool
)

// CanOrderThreads reports whether OrderThreads is cheap. It becomes so some
// milliseconds after the first call, if the kernel allows.
func CanOrderThreads() bool {
	registering.Do(func() { go func() { registered.Store(membarrier(registerThreads)) }() })
	return registered.Load()
}

// OrderThreads puts a full memory barrier into every thread of this process.
func OrderThreads() {
	if !membarrier(orderThreads) {
		// A filter has forbidden the call since. Stopping the world does as well.
		runtime.ReadMemStats(new(runtime.MemStats))
	}
}

func membarrier(command uintptr) bool {
	_, _, err := unix.Syscall(unix.SYS_MEMBARRIER, command, 0, 0)
	return err == 0
}

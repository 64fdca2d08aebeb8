//go:build !linux || !amd64 || race

package sys

import "sync/atomic"

// Publish is an atomic store here.
func Publish(p *atomic.Uint64, v uint64) { p.Store(v) }

// Goroutine returns zero: goroutines are not told apart here.
func Goroutine() uintptr { return 0 }

// CanOrderThreads reports false.
func CanOrderThreads() bool { return false }

// OrderThreads has nothing to do, since Publish is ordered.
func OrderThreads() {}

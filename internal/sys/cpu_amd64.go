package sys

import "sync/atomic"

// PrefetchWrite starts claiming the cache line of p for this core.
//
//go:noescape
func PrefetchWrite(p *atomic.Uint64)

// Pause takes some tens of nanoseconds, between the looks of a spin.
func Pause()

package sys

import "sync/atomic"

// PrefetchWrite starts claiming the cache line of p for this core.
//
//go:noescape
func PrefetchWrite(p *atomic.Uint64)

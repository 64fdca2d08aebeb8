package sys

// PrefetchWrite starts claiming the cache lines of b, which starts on one, for this core.
//
//go:noescape
func PrefetchWrite(b []byte)

// Pause takes some tens of nanoseconds, between the looks of a spin.
func Pause()

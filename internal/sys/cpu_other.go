//go:build !amd64

package sys

import "sync/atomic"

// PrefetchWrite is a hint that this architecture goes without.
func PrefetchWrite([]byte) {}

// Prefetch is likewise.
func Prefetch([]byte) {}

// PrefetchFirsts is likewise.
func PrefetchFirsts([][]byte) {}

// Pause takes some tens of nanoseconds, between the looks of a spin.
func Pause() {
	var idle atomic.Uint32
	for range 32 {
		idle.Load()
	}
}

// Delay returns zero after about so many cycles.
func Delay(cycles int) uint32 {
	var idle atomic.Uint32
	for range cycles {
		idle.Load()
	}
	return 0
}

// Stream is copy here.
func Stream(dst, src []byte) { copy(dst, src) }

// CopyFour is four copies.
func CopyFour(dst, src *[4][]byte) {
	for i := range src {
		copy(dst[i], src[i])
	}
}

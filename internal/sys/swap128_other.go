//go:build !amd64 && !arm64

package sys

import "sync/atomic"

// HasSwap128 says that this architecture goes without Swap128.
const HasSwap128 = false

// Swap128 must not be called.
func Swap128(*[2]atomic.Uint64, uint64, uint64, uint64, uint64) bool { panic("no swap of 128 bits") }

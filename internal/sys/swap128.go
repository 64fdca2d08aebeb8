//go:build amd64 || arm64

package sys

import "sync/atomic"

// HasSwap128 says that Swap128 exists.
const HasSwap128 = true

// Swap128 is compare-and-swap on two words that start at a multiple of 16. It faults on read-only memory, whatever they hold.
//
//go:noescape
func Swap128(p *[2]atomic.Uint64, old0, old1, new0, new1 uint64) bool

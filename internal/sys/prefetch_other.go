//go:build !amd64

package sys

import "sync/atomic"

// PrefetchWrite is a hint that this architecture goes without.
func PrefetchWrite(*atomic.Uint64) {}

// Package affinity pins the running process to a CPU.
package affinity

import "sync/atomic"

var isPinned atomic.Bool

// Pinned reports whether [Pin] has succeeded.
func Pinned() bool { return isPinned.Load() }

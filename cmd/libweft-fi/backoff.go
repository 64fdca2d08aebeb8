//go:build libfabric

package main

import "sync/atomic"

const maxBackoff = 255

// A backoff leaves out ever more attempts while they do not pay. Threads that share it may miscount, which costs only time.
type backoff struct{ skip, next atomic.Int32 }

func (b *backoff) skips() bool { return b.skip.Load() > 0 && b.skip.Add(-1) >= 0 }

func (b *backoff) judge(paid bool) {
	if next := b.next.Load(); !paid {
		b.skip.Store(next)
		b.next.Store(min(2*next+1, maxBackoff))
	} else if next != 0 {
		b.next.Store(0)
	}
}

// Package buffer has byte buffers: recycled by size class, queued, and in pieces.
package buffer

import (
	"math/bits"
	"sync"
)

const (
	minShift = 7
	maxShift = 24 // larger buffers are left to the garbage collector
	steps    = 4  // classes per doubling: at most a fifth of a buffer is slack
)

// A Buffer is borrowed memory. Its contents start out arbitrary.
type Buffer struct{ B []byte }

var pools [(maxShift-minShift)*steps + 1]sync.Pool

// class returns the pool that serves n bytes, and the size of its buffers.
func class(n int) (index, size int) {
	if n <= 1<<minShift {
		return 0, 1 << minShift
	}
	shift := bits.Len(uint(n-1)) - 1
	step := 1 << shift / steps
	k := (n - 1<<shift + step - 1) / step
	return (shift-minShift)*steps + k, 1<<shift + k*step
}

// Get borrows a buffer of length n.
func Get(n int) *Buffer {
	if n > 1<<maxShift {
		return &Buffer{make([]byte, n)}
	}
	index, size := class(n)
	if b, ok := pools[index].Get().(*Buffer); ok {
		b.B = b.B[:n]
		return b
	}
	return &Buffer{make([]byte, n, size)}
}

// Release gives b back. It does nothing if b is nil.
func (b *Buffer) Release() {
	if b != nil && cap(b.B) <= 1<<maxShift {
		index, _ := class(cap(b.B))
		pools[index].Put(b)
	}
}

package list

import "slices"

// A FIFO is a queue of values that allocates only to grow. The zero value is empty.
type FIFO[T any] struct {
	ring       []T // its length is zero or a power of two
	head, size int
}

// Len returns the number of values.
func (q *FIFO[T]) Len() int { return q.size }

// At returns the value that has i others before it. It is valid until q changes.
func (q *FIFO[T]) At(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// Push appends v.
func (q *FIFO[T]) Push(v T) { *q.Add() = v }

// Add appends a value for the caller to set.
func (q *FIFO[T]) Add() *T {
	if q.size == len(q.ring) {
		q.move(max(2*q.size, 4))
	}
	q.size++
	return q.At(q.size - 1)
}

// SortFunc orders the values as [slices.SortStableFunc] does.
func (q *FIFO[T]) SortFunc(cmp func(a, b T) int) {
	q.move(len(q.ring))
	slices.SortStableFunc(q.ring[:q.size], cmp)
}

// move puts the values at the start of a new ring.
func (q *FIFO[T]) move(size int) {
	ring := make([]T, size)
	n := copy(ring, q.ring[q.head:])
	copy(ring[n:], q.ring[:q.head])
	q.ring, q.head = ring, 0
}

// Skip removes the first value, which must exist, and leaves its memory as it is.
func (q *FIFO[T]) Skip() { q.head, q.size = (q.head+1)&(len(q.ring)-1), q.size-1 }

// Pop removes and returns the first value, which must exist.
func (q *FIFO[T]) Pop() (v T) {
	first := q.At(0)
	v, *first = *first, v
	q.head, q.size = (q.head+1)&(len(q.ring)-1), q.size-1
	return v
}

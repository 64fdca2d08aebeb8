package collective

import "github.com/weft-fabric/weft"

type operator uint8

const (
	addition operator = iota
	multiplication
	minimum
	maximum
	conjunction
	disjunction
	difference
)

// A kernel is an Op in vector instructions, for n bytes. That is a positive
// multiple of kernelStep.
type kernel func(dst, a, b *byte, n int)

const kernelStep = 64

// vectorized combines the leading elements by a kernel, if this processor has
// one, and returns their number.
func vectorized[T weft.Number](o operator, dst, a, b []T) int {
	n := size[T](len(dst)) &^ (kernelStep - 1)
	if n == 0 {
		return 0
	}
	typ := weft.DatatypeOf[T]()
	k := kernelFor(o, typ)
	if k == nil {
		return 0
	}
	// Assembly cannot be preempted, so it is given a piece at a time.
	for at := 0; at < n; at += piece {
		k(&weft.Bytes(dst)[at], &weft.Bytes(a)[at], &weft.Bytes(b)[at], min(piece, n-at))
	}
	return n / size[T](1)
}

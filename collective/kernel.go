package collective

import (
	"unsafe"

	"github.com/weft-fabric/weft"
)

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
	count := len(dst) &^ (kernelStep/size[T](1) - 1)
	if count == 0 {
		return 0
	}
	k := kernelFor(o, weft.DatatypeOf[T]())
	if k == nil {
		return 0
	}
	// Assembly cannot be preempted, so it is given a piece at a time.
	for at := 0; at < count; at += perPiece[T]() {
		k(first(&dst[at]), first(&a[at]), first(&b[at]), min(piece, size[T](count-at)))
	}
	return count
}

func first[T weft.Number](p *T) *byte { return (*byte)(unsafe.Pointer(p)) }

package collective

import "github.com/weft-fabric/weft"

// An Op sets each dst[i] to the combination of a[i] and b[i]. The slices have one
// length, which may be that of any part of the vector, and dst may be a or b. The
// combination must be commutative and, but for rounding, associative.
type Op[T weft.Number] func(dst, a, b []T)

// check is checkLen for a call that also needs op.
func (op Op[T]) check(name string, has, needs int) error {
	if op == nil {
		return invalid("the Op is nil")
	}
	return checkLen(name, has, needs)
}

// Integer is the constraint of the bitwise operations.
type Integer interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~uint | ~uintptr
}

// Real is the constraint of [Min] and [Max].
type Real interface {
	Integer | ~float32 | ~float64
}

// Sum is the [Op] that adds. Integers wrap around.
func Sum[T weft.Number](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := vectorized(addition, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] + b[i]
	}
}

// Product is the [Op] that multiplies.
func Product[T weft.Number](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := vectorized(multiplication, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] * b[i]
	}
}

// Min is the [Op] that keeps the lesser, as the built-in min does: a NaN prevails.
func Min[T Real](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := vectorized(minimum, dst, a, b); i < len(dst); i++ {
		dst[i] = min(a[i], b[i])
	}
}

// Max is the [Op] that keeps the greater, as the built-in max does: a NaN prevails.
func Max[T Real](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := vectorized(maximum, dst, a, b); i < len(dst); i++ {
		dst[i] = max(a[i], b[i])
	}
}

// And is the [Op] for bitwise and.
func And[T Integer](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := vectorized(conjunction, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] & b[i]
	}
}

// Or is the [Op] for bitwise or.
func Or[T Integer](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := vectorized(disjunction, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] | b[i]
	}
}

// Xor is the [Op] for bitwise exclusive or.
func Xor[T Integer](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := vectorized(difference, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] ^ b[i]
	}
}

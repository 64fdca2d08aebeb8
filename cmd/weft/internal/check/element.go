package check

import (
	"fmt"
	"math/rand/v2"

	"github.com/weft-fabric/weft"
)

// An element is a type that atomic operations work on, with a model of them that
// shares nothing with the library.
type element struct {
	name             string
	typ              weft.Datatype
	bitwise, ordered bool
	// vectors returns so many bytes of arguments for op, and their outcome.
	vectors func(op weft.AtomicOp, seed uint64, size int) vectors
}

type vectors struct{ before, operand, compare, after []byte }

var elements = []*element{
	integer[int8](), integer[uint8](), integer[int16](), integer[uint16](),
	integer[int32](), integer[uint32](), integer[int64](), integer[uint64](),
	float[float32](), float[float64](), complexNumber[complex64](), complexNumber[complex128](),
}

// has reports whether op is defined for e.
func (e *element) has(op weft.AtomicOp) bool {
	switch op {
	case weft.AtomicBOr, weft.AtomicBAnd, weft.AtomicBXor, weft.AtomicMSwap:
		return e.bitwise
	case weft.AtomicMin, weft.AtomicMax, weft.AtomicCSwapLE, weft.AtomicCSwapLT, weft.AtomicCSwapGE, weft.AtomicCSwapGT:
		return e.ordered
	}
	return true
}

// The values are few, so that equal ones meet. The integers overflow and differ
// by sign; the rest give exact results, which every processor agrees on.

func integer[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64]() *element {
	top := T(1) << (8*weft.DatatypeOf[T]().Size() - 1)
	e := newElement([]T{0, 1, 6, ^T(0), top, top - 1, (top - 1) / 3}, func(a, b T) bool { return a < b })
	e.bitwise, e.ordered = true, true
	return e
}

func float[T float32 | float64]() *element {
	e := newElement([]T{0, 1, -1, 2.5, -0.75, 1024}, func(a, b T) bool { return a < b })
	e.ordered = true
	return e
}

func complexNumber[T complex64 | complex128]() *element {
	return newElement([]T{0, 1, 1i, 2.5 - 3i, 2.5 + 0.5i, -4 - 3i}, func(T, T) bool { return false })
}

func newElement[T weft.Number](values []T, less func(a, b T) bool) *element {
	e := &element{name: fmt.Sprintf("%T", values[0]), typ: weft.DatatypeOf[T]()}
	e.vectors = func(op weft.AtomicOp, seed uint64, size int) vectors {
		random, n := rand.New(rand.NewPCG(seed, 0)), size/e.typ.Size()
		pick := func() T { return values[random.IntN(len(values))] }
		before, operand, compare, after := make([]T, n), make([]T, n), make([]T, n), make([]T, n)
		for i := range n {
			before[i], operand[i], compare[i] = pick(), pick(), pick()
			after[i] = apply(op, before[i], operand[i], compare[i], less)
		}
		v := vectors{weft.Bytes(before), weft.Bytes(operand), weft.Bytes(compare), weft.Bytes(after)}
		for i, x := range v.after {
			v.after[i] = applyBitwise(op, x, v.operand[i], v.compare[i])
		}
		return v
	}
	return e
}

// apply returns what becomes of x, and leaves it alone if op is bitwise.
func apply[T weft.Number](op weft.AtomicOp, x, v, c T, less func(a, b T) bool) T {
	switch op {
	case weft.AtomicSum:
		return x + v
	case weft.AtomicDiff:
		return x - v
	case weft.AtomicProd:
		return x * v
	case weft.AtomicLOr, weft.AtomicLAnd, weft.AtomicLXor:
		return logical[T](op, x != 0, v != 0)
	}
	replaced := [weft.AtomicDiff]bool{
		weft.AtomicWrite: true, weft.AtomicMin: less(v, x), weft.AtomicMax: less(x, v),
		weft.AtomicCSwap: c == x, weft.AtomicCSwapLT: less(c, x), weft.AtomicCSwapGT: less(x, c),
		weft.AtomicCSwapNE: c != x, weft.AtomicCSwapGE: !less(c, x), weft.AtomicCSwapLE: !less(x, c),
	}
	if replaced[op] {
		return v
	}
	return x
}

func logical[T weft.Number](op weft.AtomicOp, x, v bool) T {
	if [...]bool{weft.AtomicLOr: x || v, weft.AtomicLAnd: x && v, weft.AtomicLXor: x != v}[op] {
		return 1
	}
	return 0
}

// applyBitwise is apply for one byte, and leaves it alone unless op is bitwise.
func applyBitwise(op weft.AtomicOp, x, v, c byte) byte {
	switch op {
	case weft.AtomicBOr:
		return x | v
	case weft.AtomicBAnd:
		return x & v
	case weft.AtomicBXor:
		return x ^ v
	case weft.AtomicMSwap:
		return x ^ (x^v)&c
	}
	return x
}

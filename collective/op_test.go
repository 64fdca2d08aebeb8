package collective

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
)

// checkOp compares op with f on all pairs of the samples, at every alignment, in
// and out of place, and with tails too short for a kernel.
func checkOp[T weft.Number](t *testing.T, name string, samples []T, op Op[T], f func(a, b T) T) {
	var a, b []T
	for _, x := range samples {
		for _, y := range samples {
			a, b = append(a, x), append(b, y)
		}
	}
	for _, from := range []int{0, 1, 3, len(a) - 1, len(a)} {
		a, b := a[from:], b[from:]
		fresh, overA, overB := make([]T, len(a)), slices.Clone(a), slices.Clone(b)
		op(fresh, a, b)
		op(overA, overA, b)
		op(overB, a, overB)
		for i := range a {
			want := f(a[i], b[i])
			for _, got := range []T{fresh[i], overA[i], overB[i]} {
				// Text tells the zeros apart, and makes NaNs equal.
				if (got != want || got == 0) && fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("%s of %T %v and %v is %v, want %v", name, got, a[i], b[i], got, want)
				}
			}
		}
	}
}

func checkNumber[T weft.Number](t *testing.T, samples []T) {
	checkOp(t, "Sum", samples, Sum, func(a, b T) T { return a + b })
	checkOp(t, "Product", samples, Product, func(a, b T) T { return a * b })
}

func checkOrdered[T Real](t *testing.T, samples []T) {
	checkNumber(t, samples)
	checkOp(t, "Min", samples, Min, func(a, b T) T { return min(a, b) })
	checkOp(t, "Max", samples, Max, func(a, b T) T { return max(a, b) })
}

func checkInteger[T Integer](t *testing.T) {
	random, samples := rand.New(rand.NewPCG(1, 1)), []T{0, 1, ^T(0)}
	for range 10 {
		samples = append(samples, T(random.Uint64()))
	}
	checkOrdered(t, samples)
	checkOp(t, "And", samples, And, func(a, b T) T { return a & b })
	checkOp(t, "Or", samples, Or, func(a, b T) T { return a | b })
	checkOp(t, "Xor", samples, Xor, func(a, b T) T { return a ^ b })
}

func checkFloat[T float32 | float64](t *testing.T) {
	checkOrdered(t, []T{0, T(math.Copysign(0, -1)), 1, -1, 0.1, -2.5e30, 3e-40, T(math.Inf(1)), T(math.Inf(-1)), T(math.NaN()), 7})
}

func TestOps(t *testing.T) {
	for _, check := range []func(*testing.T){
		checkInteger[int8], checkInteger[int16], checkInteger[int32], checkInteger[int64], checkInteger[int],
		checkInteger[uint8], checkInteger[uint16], checkInteger[uint32], checkInteger[uint64], checkInteger[uintptr],
		checkFloat[float32], checkFloat[float64],
	} {
		check(t)
	}
	checkNumber(t, []complex64{1, 2i, -3 + 4i, 0.5 - 8i, 16})
	checkNumber(t, []complex128{1, 2i, -3 + 4i, 0.5 - 8i, 16})
}

func TestOpLongerThanPiece(t *testing.T) {
	dst := values(0, 0, 2*piece/8+13)
	if Sum(dst, dst, values(1, 0, len(dst))); !slices.Equal(dst, sums(2, 0, len(dst))) {
		t.Error("wrong sums")
	}
}

func benchOp[T weft.Number](b *testing.B, name string, op Op[T]) {
	b.Run(fmt.Sprintf("%s/%T", name, *new(T)), func(b *testing.B) {
		x, y := make([]T, perPiece[T]()), make([]T, perPiece[T]())
		clear(y)
		for b.SetBytes(piece); b.Loop(); {
			op(x, x, y)
		}
	})
}

// With the tag portable it measures the loops in Go.
func BenchmarkOps(b *testing.B) {
	benchOp(b, "Sum", Sum[float64])
	benchOp(b, "Sum", Sum[float32])
	benchOp(b, "Sum", Sum[int64])
	benchOp(b, "Sum", Sum[uint8])
	benchOp(b, "Product", Product[float64])
	benchOp(b, "Max", Max[float64])
	benchOp(b, "Min", Min[int32])
	benchOp(b, "Xor", Xor[uint64])
}

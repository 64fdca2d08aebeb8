package suite

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weft-fabric/weft"
)

type integer interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
}

// An atomicModel has the next value of x for each operation of a type, as in fi_atomic(3).
type atomicModel[T weft.Number] map[weft.AtomicOp]func(x, v, c T) T

func choose[T weft.Number](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func numberModel[T weft.Number]() atomicModel[T] {
	return atomicModel[T]{
		weft.AtomicSum:     func(x, v, _ T) T { return x + v },
		weft.AtomicDiff:    func(x, v, _ T) T { return x - v },
		weft.AtomicProd:    func(x, v, _ T) T { return x * v },
		weft.AtomicLOr:     func(x, v, _ T) T { return choose[T](x != 0 || v != 0, 1, 0) },
		weft.AtomicLAnd:    func(x, v, _ T) T { return choose[T](x != 0 && v != 0, 1, 0) },
		weft.AtomicLXor:    func(x, v, _ T) T { return choose[T]((x == 0) != (v == 0), 1, 0) },
		weft.AtomicRead:    func(x, _, _ T) T { return x },
		weft.AtomicWrite:   func(_, v, _ T) T { return v },
		weft.AtomicCSwap:   func(x, v, c T) T { return choose(c == x, v, x) },
		weft.AtomicCSwapNE: func(x, v, c T) T { return choose(c != x, v, x) },
	}
}

func orderedModel[T integer | float32 | float64]() atomicModel[T] {
	m := numberModel[T]()
	m[weft.AtomicMin] = func(x, v, _ T) T { return min(x, v) }
	m[weft.AtomicMax] = func(x, v, _ T) T { return max(x, v) }
	m[weft.AtomicCSwapLE] = func(x, v, c T) T { return choose(c <= x, v, x) }
	m[weft.AtomicCSwapLT] = func(x, v, c T) T { return choose(c < x, v, x) }
	m[weft.AtomicCSwapGE] = func(x, v, c T) T { return choose(c >= x, v, x) }
	m[weft.AtomicCSwapGT] = func(x, v, c T) T { return choose(c > x, v, x) }
	return m
}

func checkIntegers[T integer](t *testing.T, a, b *node) {
	m := orderedModel[T]()
	m[weft.AtomicBOr] = func(x, v, _ T) T { return x | v }
	m[weft.AtomicBAnd] = func(x, v, _ T) T { return x & v }
	m[weft.AtomicBXor] = func(x, v, _ T) T { return x ^ v }
	m[weft.AtomicMSwap] = func(x, v, c T) T { return v&c | x&^c }
	m.check(t, a, b, 0, 1, 6, 127, ^T(0), T(1)<<(8*weft.DatatypeOf[T]().Size()-1))
}

// check applies every operation, in both forms, to a vector of all triples of the values.
func (m atomicModel[T]) check(t *testing.T, a, b *node, values ...T) {
	var xs, vs, cs []T
	for i, n := 0, len(values); i < n*n*n; i++ {
		xs, vs, cs = append(xs, values[i%n]), append(vs, values[i/n%n]), append(cs, values[i/n/n])
	}
	typ, ctx := weft.DatatypeOf[T](), bounded(t)
	for op := weft.AtomicMin; op <= weft.AtomicDiff; op++ {
		for _, fetch := range []bool{false, true} {
			var operand, compare, old []T
			if op != weft.AtomicRead {
				operand = vs
			}
			if op >= weft.AtomicCSwap && op <= weft.AtomicMSwap {
				compare = cs
			}
			if fetch {
				old = make([]T, len(xs))
			}
			mem, want, what := slices.Clone(xs), slices.Clone(xs), fmt.Sprint(op, " on ", typ, ", fetching ", fetch)
			valid := m[op] != nil && (fetch || operand != nil && compare == nil)
			wantEqual(t, what+" has a limit", a.AtomicLimit(op, typ, fetch) > 0, valid)
			if operand == nil && !fetch {
				continue // with no vector at all there is nothing to apply
			}
			err := a.Atomic(ctx, a.peer, b.expose(t, weft.Bytes(mem)), 0, weft.NewUpdate(op, operand, compare, old))
			if wantEqual(t, what+" succeeds", err == nil, valid); valid {
				for i := range want {
					want[i] = m[op](xs[i], vs[i], cs[i])
				}
			} else {
				wantFailure(t, err, weft.ErrNotSupported, false)
			}
			if b.observe(); !slices.Equal(mem, want) || valid && fetch && !slices.Equal(old, xs) {
				t.Fatalf("%s: left %v and returned %v, want %v and %v", what, mem, old, want, xs)
			}
		}
	}
}

func TestEveryAtomicAgreesWithTheModel(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		for _, checkType := range []func(*testing.T, *node, *node){
			checkIntegers[int8], checkIntegers[uint8], checkIntegers[int16], checkIntegers[uint16],
			checkIntegers[int32], checkIntegers[uint32], checkIntegers[int64], checkIntegers[uint64],
		} {
			checkType(t, a, b)
		}
		orderedModel[float32]().check(t, a, b, 0, 1, -2.5, 1e30)
		orderedModel[float64]().check(t, a, b, 0, 1, -2.5, 1e300)
		numberModel[complex64]().check(t, a, b, 0, 1, 2i, -1.5+2i)
		numberModel[complex128]().check(t, a, b, 0, 1, 2i, -1.5+2i)
	})
}

func TestAtomicVectorsAtAndBeyondTheLimit(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		limit := a.AtomicLimit(weft.AtomicCSwap, weft.Uint32, true)
		for _, count := range []int{1, limit, limit + 1, 100*limit + 3} {
			mem, next, old := make([]uint32, count), make([]uint32, count), make([]uint32, count)
			copy(weft.Bytes(mem), payload(1, 4*count))
			copy(weft.Bytes(next), payload(2, 4*count))
			swap, region := weft.NewUpdate(weft.AtomicCSwap, next, slices.Clone(mem), old), b.expose(t, weft.Bytes(mem))
			split := count / 2 * 4
			err := a.PostAtomic(&weft.Op{Peer: a.peer}, swap, region.Slice(0, split), region.Slice(split, 4*count-split))
			if count > limit {
				wantError(t, err, weft.ErrMessageSize)
				check(t, a.Atomic(bounded(t), a.peer, region, 0, swap))
			} else {
				check(t, err)
				clear(next) // operands are free at once
				wantAccess(t, a.next(t, 0), weft.Atomic|weft.Read, 4*count)
			}
			wantBytes(t, weft.Bytes(old), payload(1, 4*count))
			b.wantMemory(t, weft.Bytes(mem), payload(2, 4*count))
		}
	})
}

func TestPostedAtomicsApplyInOrder(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		region, old := b.expose(t, weft.Bytes(make([]int16, 1))), make([]int16, 1000)
		for i := range old {
			check(t, a.PostAtomic(&weft.Op{Peer: a.peer}, weft.NewUpdate(weft.AtomicWrite, []int16{int16(i + 1)}, nil, old[i:i+1]), region))
		}
		a.succeed(t, len(old))
		for i, got := range old {
			wantEqual(t, "old value", int(got), i)
		}
	})
}

func TestAtomicsAreAtomicAgainstSyncAtomic(t *testing.T) {
	const rounds = 200
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		wide, narrow, ctx := make([]uint64, 16), make([]uint32, 16), bounded(t)
		wideRegion, narrowRegion := b.expose(t, weft.Bytes(wide)), b.expose(t, weft.Bytes(narrow))
		var done atomic.Bool
		remote := inBackground(func() (err error) {
			defer done.Store(true)
			for i := 0; i < rounds && err == nil; i++ {
				err = errors.Join(
					a.Atomic(ctx, a.peer, wideRegion, 0, weft.NewUpdate(weft.AtomicSum, slices.Repeat([]uint64{1}, 16), nil, nil)),
					a.Atomic(ctx, a.peer, narrowRegion, 0, weft.NewUpdate(weft.AtomicSum, slices.Repeat([]uint32{1}, 16), nil, nil)))
			}
			return err
		})
		local := uint64(0)
		for ; !done.Load(); local++ {
			for i := range wide {
				atomic.AddUint64(&wide[i], 1)
				atomic.AddUint32(&narrow[i], 1)
			}
			if local%100 == 0 {
				runtime.Gosched()
			}
		}
		check(t, remote())
		for i := range wide {
			wantEqual(t, "64-bit sum", atomic.LoadUint64(&wide[i]), local+rounds)
			wantEqual(t, "32-bit sum", atomic.LoadUint32(&narrow[i]), uint32(local+rounds))
		}
	})
}

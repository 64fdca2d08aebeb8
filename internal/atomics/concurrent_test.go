package atomics

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weft-fabric/weft/internal/sys"
)

const workers, rounds = 4, 5000

// together has each worker take its steps while the others do.
func together(step func(worker int)) {
	var ready, done sync.WaitGroup
	ready.Add(workers)
	for worker := range workers {
		done.Go(func() {
			ready.Done()
			ready.Wait()
			for range rounds {
				step(worker)
			}
		})
	}
	done.Wait()
}

func TestConcurrentSumsEachSeeAnotherValue(t *testing.T) {
	eachPlacement(t, func(t *testing.T, typ Type, offset int) {
		const elements = 3 // so that small ones have neighbors in their word
		vector := func(n int64) []byte { return bytes.Repeat(kinds[typ].of(n), elements) }
		target, ones := placed(vector(0), offset), vector(1)
		var olds [workers][]byte
		together(func(worker int) {
			old := make([]byte, len(target))
			Apply(Sum, typ, target, ones, nil, old, offset%2 == 0)
			olds[worker] = append(olds[worker], old[:typ.Size()]...)
		})
		if want := vector(workers * rounds); !bytes.Equal(target, want) {
			t.Errorf("the sums are %x, want %x", target, want)
		}
		surplus, all := map[string]int{}, bytes.Join(olds[:], nil)
		for n := range workers * rounds {
			surplus[string(all[n*typ.Size():][:typ.Size()])]++
			surplus[string(kinds[typ].of(int64(n)))]--
		}
		for value, count := range surplus {
			if count != 0 {
				t.Fatalf("%x was returned %d times too often", value, count)
			}
		}
	})
}

func TestConcurrentReadIsNeverTorn(t *testing.T) {
	eachPlacement(t, func(t *testing.T, typ Type, offset int) {
		target := placed(make([]byte, typ.Size()), offset)
		var torn atomic.Int32
		together(func(worker int) {
			value := bytes.Repeat([]byte{byte(worker + 1)}, len(target))
			Apply(Write, typ, target, value, nil, nil, false)
			if Apply(Read, typ, target, nil, nil, value, false); bytes.Count(value, value[:1]) != len(value) {
				torn.Add(1)
			}
		})
		if n := torn.Load(); n > 0 {
			t.Errorf("%d values were a mix of two", n)
		}
	})
}

func TestWordsAreAtomicAgainstSyncAtomic(t *testing.T) {
	for _, typ := range []Type{Int32, Uint32, Int64, Uint64, Float32, Float64, Complex64} {
		k := kinds[typ]
		target, one := placed(k.of(0), 0), k.of(1)
		together(func(worker int) {
			switch {
			case worker%2 == 0:
				Apply(Sum, typ, target, one, nil, nil, false)
			case typ.Size() == 4:
				word := sys.View[atomic.Uint32](target)
				increment(k, word.Load, word.CompareAndSwap)
			default:
				word := sys.View[atomic.Uint64](target)
				increment(k, word.Load, word.CompareAndSwap)
			}
		})
		if want := k.of(workers * rounds); !bytes.Equal(target, want) {
			t.Errorf("type %d: the sum is %x, want %x", typ, target, want)
		}
	}
}

// increment adds one as the target's own program would. Each retry is another worker's success.
func increment[W uint32 | uint64](k kind, load func() W, cas func(old, next W) bool) {
	for range workers * rounds {
		if old := load(); cas(old, sys.Load[W](k.compute(Sum, sys.Bytes([]W{old}), k.of(1)))) {
			return
		}
	}
}

func TestWideElementsOfSharedMemoryTakeNoLock(t *testing.T) {
	mem, k := placed(make([]byte, 32), 0), kinds[Complex128]
	target := mem[-sys.Address(&mem[0])%16:][:16]
	for i := range locks { // as if they were another process's
		locks[i].Lock()
		defer locks[i].Unlock()
	}
	together(func(int) { Apply(Sum, Complex128, target, sys.Bytes([]complex128{1 + 2i}), nil, nil, true) })
	if want := k.compute(Prod, sys.Bytes([]complex128{1 + 2i}), k.of(workers*rounds)); !bytes.Equal(target, want) {
		t.Errorf("the sum is %x, want %x", target, want)
	}
}

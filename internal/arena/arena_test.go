package arena

import (
	"bytes"
	"sync"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// newBlock returns a block that is freed when the test ends, unless it has been.
func newBlock(t *testing.T, size int) *Block {
	t.Helper()
	b := expect.Value(New(size, false))(t)
	t.Cleanup(func() { _ = b.Free() })
	return b
}

func TestFindAtTheEdgesOfEachBlock(t *testing.T) {
	var all []*Block
	ids := map[uint64]bool{0: true} // which stands for no block
	for _, size := range []int{4096, 1, 4095, 1 << 20, 4097, 4096, 4096} {
		b := newBlock(t, size)
		if !bytes.Equal(b.Mem, make([]byte, size)) || b.Base != sys.Address(&b.Mem[0]) || ids[b.ID] {
			t.Fatalf("block %d of %d bytes at %#x is not zeroed, misplaced or not new", b.ID, len(b.Mem), b.Base)
		}
		all, ids[b.ID] = append(all, b), true
	}
	for _, b := range all {
		last := len(b.Mem) - 1
		for _, s := range [][]byte{b.Mem, b.Mem[:1], b.Mem[last:], b.Mem[last/2:]} {
			if got := Find(s); got != b {
				t.Errorf("%d bytes of block %d are found in %p, want %p", len(s), b.ID, got, b)
			}
		}
	}
	if got := Find(make([]byte, 1<<20)); got != nil {
		t.Errorf("ordinary memory is found in block %d", got.ID)
	}
}

func TestFindWantsAllOfASliceInOneBlock(t *testing.T) {
	// Blocks within one allocation, so that there is memory on both sides of each.
	mem := newBlock(t, 40).Mem
	part := func(from, to int) *Block { return &Block{Mem: mem[from:to], Base: sys.Address(&mem[from])} }
	parts := []*Block{part(5, 10), part(10, 20), part(25, 26)}
	defer blocks.Store(blocks.Swap(&parts))
	for from := range mem {
		for to := from + 1; to <= len(mem); to++ {
			var want *Block
			for i, r := range [][2]int{{5, 10}, {10, 20}, {25, 26}} {
				if from >= r[0] && to <= r[1] {
					want = parts[i]
				}
			}
			if got := Find(mem[from:to]); got != want {
				t.Fatalf("bytes %d to %d are found in %p, want %p", from, to, got, want)
			}
		}
	}
}

func TestFreeEndsOneBlockOnce(t *testing.T) {
	before, b, after := newBlock(t, 100), newBlock(t, 100), newBlock(t, 100)
	expect.OK(t, b.Free())
	if Find(b.Mem) != nil || Find(before.Mem) != before || Find(after.Mem) != after {
		t.Error("the freed block is found, or another is not")
	}
	// This one may get the address and the descriptor that b had.
	next := newBlock(t, 100)
	expect.Error(t, b.Free(), errno.BadState)
	if next.Mem[99] = 1; next.ID == b.ID || Find(next.Mem) != next {
		t.Error("the next block is taken for the freed one")
	}
}

func TestFindWhileOthersComeAndGo(t *testing.T) {
	lasting := newBlock(t, 100)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for size := range 200 {
				b, err := New(1+100*size, false)
				if err != nil {
					t.Error(err)
					return
				}
				found := Find(b.Mem) == b && Find(lasting.Mem) == lasting
				if err := b.Free(); err != nil || !found {
					t.Errorf("found is %t, and Free returns %v", found, err)
				}
			}
		})
	}
	wg.Wait()
}

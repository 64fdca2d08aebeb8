//go:build amd64 || arm64

package ofi

import (
	"testing"

	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestOneSlabDoesNotTellWhereTheNextIs(t *testing.T) {
	seen := map[uint64]bool{}
	for range 8 {
		slab := expect.Value(mapMemory(slabSize))(t)
		t.Cleanup(func() { unmapMemory(slab) })
		slab[slabSize-1] = 1
		seen[sys.Address(&slab[0])>>32] = true
	}
	if len(seen) < 5 {
		t.Errorf("eight slabs lie in %d stretches of 4 GiB", len(seen))
	}
}

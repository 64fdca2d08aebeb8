package list

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

func TestHeapAgainstSlice(t *testing.T) {
	type item struct {
		node HeapNode[item]
		key  uint64
	}
	keys := rapid.Uint64Range(0, 9)
	property.Check(t, func(t *rapid.T) {
		var (
			h     Heap[item]
			items []*item // in the order pushed
		)
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				x := &item{key: keys.Draw(t, "key")}
				h.Push(&x.node, x, x.key)
				items = append(items, x)
			},
			"drop": func(t *rapid.T) {
				i := property.Index(t, len(items))
				h.Drop(&items[i].node)
				if h.Drop(&items[i].node); h.Has(&items[i].node) {
					t.Fatal("still there")
				}
				items = slices.Delete(items, i, i+1)
			},
			"": func(t *rapid.T) {
				var want *item
				limit := keys.Draw(t, "limit")
				for _, x := range items {
					if x.key <= limit && (want == nil || x.key < want.key) {
						want = x
					}
				}
				if got := h.Due(limit); got != want || h.Len() != len(items) {
					t.Fatalf("due at %d: %v, want %v; length %d, want %d", limit, got, want, h.Len(), len(items))
				}
			},
		})
	})
}

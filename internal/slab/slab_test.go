package slab

import (
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/index"
	"github.com/weft-fabric/weft/internal/testenv/property"
)

type op struct{ id uint64 }

func TestSlabAgainstMap(t *testing.T) {
	const keys = 3
	property.Check(t, func(t *rapid.T) {
		var (
			s       Slab[op]
			live    []uint64
			most    int
			objects = map[uint64]*op{} // nil once put back
		)
		t.Repeat(map[string]func(*rapid.T){
			"get": func(t *rapid.T) {
				o, id := s.Get()
				if _, seen := objects[id]; seen || o.id != 0 {
					t.Fatalf("id %#x was issued before, or its object is in use as %#x", id, o.id)
				}
				o.id, objects[id], live = id, o, append(live, id)
				s.List(id, index.Of(id%keys, 0))
				most = max(most, len(live))
			},
			"put": func(t *rapid.T) {
				i := property.Index(t, len(live))
				id := live[i]
				s.At(id).id = 0
				s.Put(id)
				objects[id], live = nil, slices.Delete(live, i, i+1)
			},
			"listed": func(t *rapid.T) {
				key := uint64(property.Index(t, keys))
				other := func(id uint64) bool { return id%keys != key }
				var got []uint64
				for o := range s.Listed(index.Of(key, 0)) {
					got = append(got, o.id)
				}
				if got, want := slices.DeleteFunc(got, other), slices.DeleteFunc(slices.Clone(live), other); !slices.Equal(got, want) {
					t.Fatalf("key %d lists %#x, want %#x", key, got, want)
				}
			},
			"": func(t *rapid.T) {
				for id, want := range objects {
					if got, issued := s.Find(id); got != want || !issued {
						t.Fatalf("find(%#x) = %p, %v; want %p", id, got, issued, want)
					}
				}
				if got := len(s.slots) - len(s.spare); got != len(live) || len(s.slots) != most {
					t.Fatalf("%d live objects in %d slots, want %d in %d", got, len(s.slots), len(live), most)
				}
			},
		})
	})
}

func TestSlabKnowsImpossibleIDs(t *testing.T) {
	var s Slab[op]
	_, id := s.Get()
	s.Put(id)
	// The last would name the free slot in its present generation.
	for _, id := range []uint64{0, id + 1, 1<<64 - 1, id + 1<<32} {
		if m, issued := s.Find(id); m != nil || issued {
			t.Errorf("find(%#x) = %p, %v", id, m, issued)
		}
	}
}

func TestSlabShedsWhatABurstHasTaken(t *testing.T) {
	for _, order := range []func([]uint64){func([]uint64) {}, slices.Reverse[[]uint64]} {
		var s Slab[op]
		_, lasting := s.Get()
		issued := map[uint64]bool{}
		for range 3 {
			ids := make([]uint64, 10*maxSpare)
			for i := range ids {
				var m *op
				if m, ids[i] = s.Get(); m == nil || issued[ids[i]] {
					t.Fatalf("id %#x has no object, or was issued before", ids[i])
				}
				issued[ids[i]] = true
				s.List(ids[i], index.Of(ids[i], 0))
			}
			order(ids)
			for _, id := range ids {
				s.Put(id)
			}
			if len(s.slots) > 2*maxSpare || len(s.spare) > maxSpare || s.At(lasting) == nil {
				t.Fatalf("%d slots are left, %d of them spare", len(s.slots), len(s.spare))
			}
			for _, id := range ids {
				if m, issued := s.Find(id); m != nil || !issued {
					t.Fatalf("find(%#x) = %p, %v", id, m, issued)
				}
			}
		}
	}
}

func TestSlotSize(t *testing.T) {
	if size := unsafe.Sizeof(slot[op]{}); size > SlotSize {
		t.Errorf("a slot takes %d bytes, and SlotSize is %d", size, SlotSize)
	}
}

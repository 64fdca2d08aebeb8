package engine

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

func TestSlabAgainstMap(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var (
			s       slab[op]
			live    []uint64
			most    int
			objects = map[uint64]*op{} // nil once put back
		)
		t.Repeat(map[string]func(*rapid.T){
			"get": func(t *rapid.T) {
				o, id := s.get()
				if _, seen := objects[id]; seen || o.id != 0 {
					t.Fatalf("id %#x was issued before, or its object is in use as %#x", id, o.id)
				}
				o.id, objects[id], live = id, o, append(live, id)
				most = max(most, len(live))
			},
			"put": func(t *rapid.T) {
				i := property.Index(t, len(live))
				id := live[i]
				s.at(id).id = 0
				s.put(id)
				objects[id], live = nil, slices.Delete(live, i, i+1)
			},
			"search": func(t *rapid.T) {
				id := live[property.Index(t, len(live))]
				if got := s.search(func(o *op) bool { return o.id == id }); got != objects[id] {
					t.Fatalf("search for %#x found %p, want %p", id, got, objects[id])
				}
				asked := 0
				if got := s.search(func(*op) bool { asked++; return false }); got != nil || asked != len(live) {
					t.Fatalf("search for nothing found %p and asked about %d objects of %d", got, asked, len(live))
				}
			},
			"": func(t *rapid.T) {
				for id, want := range objects {
					if got, issued := s.find(id); got != want || !issued {
						t.Fatalf("find(%#x) = %p, %v; want %p", id, got, issued, want)
					}
				}
				if got := len(slices.Collect(s.live)); got != len(live) || len(s.slots) != most {
					t.Fatalf("%d live objects in %d slots, want %d in %d", got, len(s.slots), len(live), most)
				}
			},
		})
	})
}

func TestSlabKnowsImpossibleIDs(t *testing.T) {
	var s slab[inbound]
	_, id := s.get()
	s.put(id)
	// The last would name the free slot in its present generation.
	for _, id := range []uint64{0, id + 1, 1<<64 - 1, id + 1<<32} {
		if m, issued := s.find(id); m != nil || issued {
			t.Errorf("find(%#x) = %p, %v", id, m, issued)
		}
	}
}

func TestSlabShedsObjectsAfterBurst(t *testing.T) {
	var s slab[inbound]
	ids := make([]uint64, maxSpare+100)
	for range 2 {
		for i := range ids {
			_, ids[i] = s.get()
		}
		if live := slices.Collect(s.live); len(live) != len(ids) || slices.Contains(live, nil) {
			t.Fatalf("%d live objects, want %d and none nil", len(live), len(ids))
		}
		for _, id := range ids {
			s.put(id)
		}
		kept := 0
		for _, slot := range s.slots {
			if slot.object != nil {
				kept++
			}
		}
		if kept != maxSpare || len(s.slots) != len(ids) {
			t.Fatalf("%d objects in %d slots, want %d in %d", kept, len(s.slots), maxSpare, len(ids))
		}
	}
}

func TestSlabSearchesInOrderTakeFewSteps(t *testing.T) {
	var s slab[op]
	const objects = 1000
	// Each round gets the slots in the opposite order to the last.
	for round := range 3 {
		var ids []uint64
		for range objects {
			o, id := s.get()
			o.id, ids = id, append(ids, id)
		}
		asked := 0
		for _, id := range ids {
			s.put(s.search(func(o *op) bool { asked++; return o.id == id }).id)
		}
		if asked > 2*objects {
			t.Errorf("round %d: asked %d times to find %d objects", round, asked, objects)
		}
	}
}

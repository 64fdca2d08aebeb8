package index

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

func TestAgainstSlice(t *testing.T) {
	const keys = 12
	property.Check(t, func(t *rapid.T) {
		var (
			x     Index
			added []Slot
			keyOf = map[Slot]uint64{}
		)
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, s := range rapid.SliceOfN(rapid.Uint32Range(1, 200), 1, 20).Draw(t, "slots") {
					if s := Slot(s); !slices.Contains(added, s) {
						keyOf[s], added = uint64(property.Index(t, keys)), append(added, s)
						x.Add(s, Of(keyOf[s], 0))
					}
				}
			},
			"remove": func(t *rapid.T) {
				i := property.Index(t, len(added))
				x.Remove(added[i])
				added = slices.Delete(added, i, i+1)
			},
			"trim": func(*rapid.T) { x.Trim(int(slices.Max(append(slices.Clone(added), 0))) + 1) },
			"": func(t *rapid.T) {
				for key := range uint64(keys) {
					var got []Slot
					for s := x.First(Of(key, 0)); s != 0; s = x.Next(s) {
						got = append(got, s)
					}
					other := func(s Slot) bool { return keyOf[s] != key }
					got, want := slices.DeleteFunc(got, other), slices.DeleteFunc(slices.Clone(added), other)
					if !slices.Equal(got, want) || x.Len() != len(added) {
						t.Fatalf("key %d has %v of %d slots, want %v of %d", key, got, x.Len(), want, len(added))
					}
				}
			},
		})
	})
}

func TestRegularKeysSpread(t *testing.T) {
	const count = 4096
	for shift := range 52 {
		var x Index
		for i := range uint64(count) {
			x.Add(Slot(i+1), Of(i/64<<shift, i%64<<7))
		}
		steps := 0
		for _, b := range x.buckets {
			for s, depth := b.first, 1; s != 0; s, depth = x.Next(s), depth+1 {
				steps += depth
			}
		}
		if steps > 3*count {
			t.Errorf("keys shifted by %d take %d steps to find %d slots", shift, steps, count)
		}
	}
}

package list

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

type item struct{ node Node[item] }

func TestAgainstSlice(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var (
			l     List[item]
			items [6]item
			want  []*item
		)
		pick := func(t *rapid.T) *item { return &items[property.Index(t, len(items))] }
		loose := func(t *rapid.T) *item {
			v := pick(t)
			if slices.Contains(want, v) {
				t.Skip("linked already")
			}
			return v
		}
		forget := func(v *item) { want = slices.DeleteFunc(want, func(other *item) bool { return other == v }) }
		first := func() *item {
			if len(want) == 0 {
				return nil
			}
			return want[0]
		}
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				v := loose(t)
				l.Push(&v.node, v)
				want = append(want, v)
			},
			"push front": func(t *rapid.T) {
				v := loose(t)
				l.PushFront(&v.node, v)
				want = slices.Insert(want, 0, v)
			},
			"add": func(t *rapid.T) {
				v := pick(t)
				if l.Add(&v.node, v); !slices.Contains(want, v) {
					want = append(want, v)
				}
			},
			"drop": func(t *rapid.T) {
				v := pick(t)
				l.Drop(&v.node)
				forget(v)
			},
			"pop": func(t *rapid.T) {
				if l.Pop() != first() {
					t.Fatal("Pop did not return the first value")
				}
				forget(first())
			},
			"remove while iterating": func(t *rapid.T) {
				target, before := want[property.Index(t, len(want))], slices.Clone(want)
				var seen []*item
				for v := range l.All {
					if seen = append(seen, v); v == target {
						l.Remove(&v.node)
					}
				}
				if forget(target); !slices.Equal(seen, before) {
					t.Fatalf("saw %d of %d values", len(seen), len(before))
				}
			},
			"": func(t *rapid.T) {
				var got []*item
				for n := l.Head(); n != nil && len(got) <= len(items); n = n.Next() {
					got = append(got, n.Value)
				}
				if !slices.Equal(got, want) || l.First() != first() || l.Empty() != (len(want) == 0) {
					t.Fatalf("the list has %v, want %v", got, want)
				}
				for i := range items {
					if l.Has(&items[i].node) != slices.Contains(want, &items[i]) {
						t.Fatalf("Has is wrong about item %d", i)
					}
				}
			},
		})
	})
}

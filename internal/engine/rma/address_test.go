package rma

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/memory"
)

func TestAddressIndexAgreesWithASlowSearch(t *testing.T) {
	type span struct {
		from, to int
		region   *Region
	}
	mem := make([]byte, 1<<16)
	for seed := range uint64(20) {
		random, table := rand.New(rand.NewPCG(seed, 1)), new(Table)
		// Lengths lie around the powers of two, where a region changes its scale.
		pick := func(least int) span {
			n := max(least, 1<<random.IntN(15)+random.IntN(3)-1)
			from := random.IntN(len(mem) - n + 1)
			return span{from: from, to: from + n}
		}
		var open []span
		for step := range uint64(400) {
			if i := random.IntN(40); i < len(open) {
				if err := open[i].region.Close(); err != nil {
					t.Fatal(err)
				}
				open = slices.Delete(open, i, i+1)
			} else {
				s := pick(0)
				s.region = added(t, table, &Region{Mem: memory.Run{Host: mem[s.from:s.to]}, Key: step})
				open = append(open, s)
			}
			if step < seed || len(open) == 0 {
				continue // the first search fills the index
			}
			s := open[random.IntN(len(open))]
			for _, b := range []span{pick(1), s, {from: s.to - 1, to: s.to}, {from: s.from - 1, to: s.to}, {from: s.from, to: s.to + 1}} {
				if b.from < 0 || b.from == b.to || b.to > len(mem) {
					continue
				}
				got := table.holding(&memory.Run{Host: mem[b.from:b.to]})
				holds := func(s span) bool { return s.from <= b.from && b.to <= s.to && (got == nil || got == s.region) }
				if slices.ContainsFunc(open, holds) != (got != nil) {
					t.Fatalf("seed %d, step %d: wrong for bytes %d to %d, with a region found: %t", seed, step, b.from, b.to, got != nil)
				}
			}
		}
		for _, s := range open {
			if err := s.region.Close(); err != nil {
				t.Fatal(err)
			}
		}
		if left := len(table.byAddress.cells); left > 0 {
			t.Fatalf("seed %d: %d cells outlive their regions", seed, left)
		}
	}
}

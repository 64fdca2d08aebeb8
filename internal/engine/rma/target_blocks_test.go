package rma

import (
	"math"
	"testing"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

func TestResolveKeepsBlocksWithinTheirSegments(t *testing.T) {
	s, table := newServer(), new(Table)
	r := added(t, table, &Region{Mem: memory.Run{Host: []byte("0123456789abcdef")}, Key: 1, Base: 1000, Rights: transport.MayRead | transport.MayWrite})
	for name, test := range map[string]struct {
		segment int
		addr    uint64
		n       int
		want    string // after a block that is good; nothing for a refusal
	}{
		"whole segment":            {0, 1004, 4, "c4567"},
		"last byte":                {1, 1015, 1, "cf"},
		"empty at the end":         {0, 1008, 0, "c"},
		"before its segment":       {0, 1003, 2, ""},
		"past its segment":         {0, 1007, 2, ""},
		"empty and past it":        {0, 1009, 0, ""},
		"in another segment":       {0, 1012, 1, ""},
		"past the region":          {1, 1015, 2, ""},
		"address that wraps":       {0, math.MaxUint64, 1006, ""},
		"longest length":           {0, 1004, math.MaxInt32, ""},
		"segment beyond the count": {2, 1000, 1, ""},
		"segment beyond any":       {math.MaxInt32, 1004, 1, ""},
	} {
		for verb, brings := range map[wire.Verb]int{wire.Read: 0, wire.Write: 1 + test.n%math.MaxInt32} {
			a, mem := wire.Access{Verb: verb, Count: 2}, new(buffer.Vector)
			copy(a.Segments[:], []wire.Segment{{Key: r.Key, Addr: 1004, Len: 4}, {Key: r.Key, Addr: 1012, Len: 4}, {Key: r.Key, Addr: 1000, Len: 4}})
			a.AddBlock(1, 1012, 1)
			a.AddBlock(test.segment, test.addr, test.n)
			code := new(Target).Resolve(&s.Cache, table, &a, brings, mem)
			var got []byte
			for code == 0 && len(got) < mem.Len {
				got = append(got, mem.Span(len(got), mem.Len)...)
			}
			if string(got) != test.want || test.want == "" && code != errno.Invalid {
				t.Errorf("%s, verb %d: %q and %v, want %q", name, verb, got, code, test.want)
			}
		}
	}
}

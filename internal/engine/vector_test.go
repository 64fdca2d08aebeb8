package engine

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

func TestVectorAgainstSlice(t *testing.T) {
	var v vector // reused, as an op's is
	property.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 0, 9), 0, 6).Draw(t, "pieces")
		r, flat := Request{Bufs: slices.Clone(pieces)}, slices.Concat(pieces...)
		if len(pieces) == 1 && rapid.Bool().Draw(t, "as Buf") {
			r = Request{Buf: pieces[0]}
		}
		v.reset()
		if v.set(&r); v.len != len(flat) || r.size() != len(flat) {
			t.Fatalf("length %d and size %d, want %d", v.len, r.size(), len(flat))
		}
		clear(r.Bufs) // the caller may reuse it

		offset, b := property.Index(t, len(flat)+3), rapid.SliceOfN(rapid.Byte(), 0, 30).Draw(t, "written")
		v.write(offset, b)
		copy(flat[min(offset, len(flat)):], b)
		if got := slices.Concat(pieces...); !bytes.Equal(got, flat) {
			t.Fatalf("after the write: %x, want %x", got, flat)
		}

		for from := range len(flat) + 2 {
			for to := from + 1; to < len(flat)+3; to++ {
				got, want := v.span(from, to), flat[min(from, len(flat)):min(to, len(flat))]
				if !bytes.HasPrefix(want, got) || len(got) == 0 && len(want) > 0 {
					t.Fatalf("span(%d, %d) = %x, want a start of %x", from, to, got, want)
				}
			}
		}

		v.reset()
		if v.first != nil || slices.ContainsFunc(v.rest[:cap(v.rest)], func(b []byte) bool { return b != nil }) {
			t.Fatal("a buffer is still reachable after reset")
		}
	})
}

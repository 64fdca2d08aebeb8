package atomics

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/sys"
)

// placed returns a copy of b that starts offset bytes past a multiple of 8.
func placed(b []byte, offset int) []byte {
	mem := sys.Bytes(make([]uint64, (offset+len(b))/8+2))[offset:]
	return mem[:copy(mem, b)]
}

// eachPlacement runs test on each type, at each offset from a multiple of 8 that calls for another method.
func eachPlacement(t *testing.T, test func(t *testing.T, typ Type, offset int)) {
	t.Helper()
	for typ := range types {
		t.Run(fmt.Sprint("type ", typ), func(t *testing.T) { test(t, typ, 0) })
	}
	t.Run("complex64 across words", func(t *testing.T) { test(t, Complex64, 4) })
}

func TestApplyAgainstModel(t *testing.T) {
	eachPlacement(t, func(t *testing.T, typ Type, offset int) {
		var xs, vs, cs []byte
		edges := kinds[typ].edges()
		for _, x := range edges {
			for _, v := range edges {
				for _, c := range edges {
					xs, vs, cs = append(xs, x...), append(vs, v...), append(cs, c...)
				}
			}
		}
		for op := range ops {
			for _, fetch := range []bool{false, true} {
				if Valid(op, typ, fetch) {
					checkApply(t, op, typ, fetch, false, offset, xs, vs, cs)
					checkApply(t, op, typ, fetch, true, offset, xs, vs, cs)
				}
			}
		}
	})
}

func checkApply(t *testing.T, op Op, typ Type, fetch, shared bool, offset int, xs, vs, cs []byte) {
	t.Helper()
	k, size, margin := kinds[typ], typ.Size(), bytes.Repeat([]byte{0xa5}, 8)
	mem := placed(slices.Concat(margin, xs, margin), offset)
	target := mem[len(margin):][:len(xs)]
	var operand, compare, old []byte // none of them aligned
	if op != Read {
		operand = placed(vs, 1)
	}
	if op.Compares() {
		compare = placed(cs, 3)
	}
	if fetch {
		old = placed(make([]byte, len(xs)), 5)
	}
	Apply(op, typ, target, operand, compare, old, shared)

	switch {
	case fetch && !bytes.Equal(old, xs):
		t.Fatalf("op %d returns other than the old values", op)
	case !bytes.HasPrefix(vs, operand) || !bytes.HasPrefix(cs, compare):
		t.Fatalf("op %d changes its operands", op)
	case !bytes.HasPrefix(mem, margin) || !bytes.HasSuffix(mem, margin):
		t.Fatalf("op %d writes outside its target", op)
	}
	for at := 0; at < len(xs); at += size {
		x, v, c, got := xs[at:][:size], vs[at:][:size], cs[at:][:size], target[at:][:size]
		if computes(op) {
			got = k.canonical(got)
		}
		if want := model(k, op, x, v, c); !bytes.Equal(got, want) {
			t.Fatalf("op %d on %x with %x, comparing %x: got %x, want %x", op, x, v, c, got, want)
		}
	}
}

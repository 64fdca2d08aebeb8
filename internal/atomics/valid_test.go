package atomics

import (
	"math"
	"slices"
	"testing"
)

// The forms are those of fi_atomic(3), where Diff is defined and not listed; it
// goes with Sum. The types are those on which C defines the page's expression.
func TestValid(t *testing.T) {
	var (
		integral = []Type{Int8, Uint8, Int16, Uint16, Int32, Uint32, Int64, Uint64}
		sortable = append(slices.Clip(integral), Float32, Float64)
		numeric  = append(slices.Clip(sortable), Complex64, Complex128)
	)
	type row struct {
		types    []Type
		plain    bool // it also has the form that returns nothing
		operands int
	}
	table := map[Op]row{
		Min: {sortable, true, 1}, Max: {sortable, true, 1},
		Sum: {numeric, true, 1}, Diff: {numeric, true, 1}, Prod: {numeric, true, 1},
		LOr: {numeric, true, 1}, LAnd: {numeric, true, 1}, LXor: {numeric, true, 1},
		BOr: {integral, true, 1}, BAnd: {integral, true, 1}, BXor: {integral, true, 1},
		Read: {numeric, false, 0}, Write: {numeric, true, 1},
		CSwap: {numeric, false, 2}, CSwapNE: {numeric, false, 2},
		CSwapLE: {sortable, false, 2}, CSwapLT: {sortable, false, 2}, CSwapGE: {sortable, false, 2}, CSwapGT: {sortable, false, 2},
		MSwap: {integral, false, 2},
	}
	// A peer can name any byte as either.
	for code := range math.MaxUint16 + 1 {
		op, typ := Op(code>>8), Type(code)
		want := slices.Contains(table[op].types, typ)
		if plain, fetch := Valid(op, typ, false), Valid(op, typ, true); fetch != want || plain != (want && table[op].plain) {
			t.Errorf("op %d on type %d: valid %t plain, and %t fetching", op, typ, plain, fetch)
		}
	}
	for op, want := range table {
		if op.Operands() != want.operands || op.Compares() != (want.operands == 2) {
			t.Errorf("op %d takes %d operands, compares %t; want %d", op, op.Operands(), op.Compares(), want.operands)
		}
	}
}

func TestSizeAndAlignment(t *testing.T) {
	mem := placed(make([]byte, 32), 0)
	for typ, k := range kinds {
		align := len(k.of(0))
		if typ.Size() != align {
			t.Errorf("type %d has %d bytes, want %d", typ, typ.Size(), align)
		}
		if f, ok := k.(floats); ok {
			align = f.size
		}
		for offset := range 17 {
			if got := typ.Aligned(mem[offset:]); got != (offset%align == 0) || !typ.Aligned(mem[offset:offset]) {
				t.Errorf("type %d at offset %d: aligned is %t, or nothing is misaligned", typ, offset, got)
			}
		}
	}
	if types.Size() != 0 || Type(math.MaxUint8).Size() != 0 {
		t.Error("an unknown type has a size")
	}
}

package rma

import (
	"math/bits"
	"slices"

	"github.com/weft-fabric/weft/internal/memory"
)

// An addressIndex finds a region that holds given memory. A region of under 2^k bytes is filed
// under k and the 2^k bytes in which it starts, so there are two cells to look in for each k in use.
// It is empty until it is first asked.
type addressIndex struct {
	cells  map[cell][]*Region
	scales uint64 // has bit k if that has ever been used
}

type cell struct {
	scale int
	start uint64
}

func cellOf(r *Region) cell {
	scale := bits.Len(uint(r.Mem.Len()))
	return cell{scale, r.Mem.Addr() >> scale}
}

func (x *addressIndex) add(r *Region) {
	if x.cells != nil && r.Mem.Len() > 0 {
		at := cellOf(r)
		x.cells[at], x.scales = append(x.cells[at], r), x.scales|1<<at.scale
	}
}

func (x *addressIndex) remove(r *Region) {
	if x.cells == nil || r.Mem.Len() == 0 {
		return
	}
	at := cellOf(r)
	if x.cells[at] = slices.DeleteFunc(x.cells[at], func(other *Region) bool { return other == r }); len(x.cells[at]) == 0 {
		delete(x.cells, at)
	}
}

// holding returns a region of t that holds b, which is not empty, or nil. The largest are tried first.
func (t *Table) holding(b *memory.Run) *Region {
	t.mu.Lock()
	defer t.mu.Unlock()
	x := &t.byAddress
	if x.cells == nil {
		x.cells = map[cell][]*Region{}
		for _, r := range t.byKey {
			x.add(r)
		}
	}
	for scales := x.scales; scales != 0; {
		scale := bits.Len64(scales) - 1
		scales &^= 1 << scale
		for back := range uint64(2) {
			for _, r := range x.cells[cell{scale, b.Addr()>>scale - back}] {
				if r.Mem.Holds(b) {
					return r
				}
			}
		}
	}
	return nil
}

package atomics

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/sys"
)

// shareable has a bit for each valid operation, by type and by whether it fetches. A type that takes a lock has none.
var shareable = func() (table [types][2]uint32) {
	for t := range types {
		for op := range ops {
			for i, fetch := range [...]bool{false, true} {
				if Valid(op, t, fetch) && (sys.HasSwap128 || !t.IsWide()) {
					table[t][i] |= 1 << op
				}
			}
		}
	}
	return table
}()

// IsShareable reports whether op is valid for target, which is not empty, and is atomic among processes that map it.
func IsShareable(op Op, t Type, fetch bool, target []byte) bool {
	if t >= types {
		return false
	}
	valid := shareable[t][0]
	if fetch {
		valid = shareable[t][1]
	}
	return valid>>op&1 != 0 && (sys.Address(&target[0])|uint64(len(target)))&uint64(t.Size()-1) == 0
}

// An Update is laid out as the API's.
type Update struct {
	Op, Type                          uint32
	Operand, Compare, Old             []byte
	OperandBufs, CompareBufs, OldBufs [][]byte
}

// TryShared applies u, whose pieces it ignores, to memory that other processes map. It reports false,
// and does nothing, unless that is shareable and u has the vectors that its operation takes.
func (u *Update) TryShared(target []byte, fetch bool) bool {
	if u.Op != uint32(Sum) || u.Type|1 != uint32(Uint64) || len(target) != 8 || len(u.Operand) != 8 || len(u.Compare) != 0 ||
		fetch && len(u.Old) != 8 || sys.Address(&target[0])%8 != 0 {
		return u.tryAny(target, fetch)
	}
	// One instruction, which unlike a swap never has to try again.
	addend := binary.NativeEndian.Uint64(u.Operand)
	if sum := sys.View[atomic.Uint64](target).Add(addend); fetch {
		binary.NativeEndian.PutUint64(u.Old, sum-addend)
	}
	return true
}

func (u *Update) tryAny(target []byte, fetch bool) bool {
	op, t, n := Op(min(u.Op, uint32(ops))), Type(min(u.Type, uint32(types))), len(target)
	if n == 0 || !IsShareable(op, t, fetch, target) ||
		len(u.Operand) != min(op.Operands(), 1)*n || len(u.Compare) != op.Operands()/2*n || fetch && len(u.Old) != n {
		return false
	}
	Apply(op, t, target, u.Operand, u.Compare, u.Old, true)
	return true
}

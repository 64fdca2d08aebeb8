// Package atomics applies the operations of fi_atomic(3) to memory.
//
// Elements of 32 and 64 bits are changed with the processor's compare-and-swap,
// so package sync/atomic can be used on them at the same time. So are shorter and longer ones in
// memory that processes share. The rest are atomic only against this package, in one process.
package atomics

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/sys"
)

// An Op is an operation, numbered as in libfabric.
type Op uint8

// The operations.
const (
	Min Op = iota
	Max
	Sum
	Prod
	LOr
	LAnd
	BOr
	BAnd
	LXor
	BXor
	Read
	Write
	CSwap
	CSwapNE
	CSwapLE
	CSwapLT
	CSwapGE
	CSwapGT
	MSwap
	Diff
	ops
)

// Compares reports whether op takes a second operand.
func (op Op) Compares() bool { return op >= CSwap && op <= MSwap }

// Operands returns how many values op takes for each element.
func (op Op) Operands() int {
	switch {
	case op == Read:
		return 0
	case op.Compares():
		return 2
	}
	return 1
}

// A Type is an element type, numbered as in libfabric.
type Type uint8

// The types.
const (
	Int8 Type = iota
	Uint8
	Int16
	Uint16
	Int32
	Uint32
	Int64
	Uint64
	Float32
	Float64
	Complex64
	Complex128
	types
)

// Size returns the bytes in one element, or zero if there is no such type.
func (t Type) Size() int {
	if t >= types {
		return 0
	}
	return int([...]uint8{1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16}[t])
}

// IsWide reports whether t takes two words, which the processor reads at once only by writing them.
func (t Type) IsWide() bool { return t == Complex128 }

// Aligned reports whether b starts where Go would place an element of type t.
func (t Type) Aligned(b []byte) bool {
	align := t.Size()
	if t >= Complex64 {
		align /= 2
	}
	return len(b) == 0 || sys.Address(&b[0])%uint64(align) == 0
}

// Valid reports whether op is defined for t, in the form that returns the old
// values or in the one that does not.
func Valid(op Op, t Type, fetch bool) bool {
	switch {
	case op >= ops || t >= types:
		return false
	case !fetch && (op == Read || op.Compares()):
		return false
	case op == BOr || op == BAnd || op == BXor || op == MSwap:
		return t < Float32
	case op == Min || op == Max || op >= CSwapLE && op <= CSwapGT:
		return t < Complex64
	}
	return true
}

// Apply performs a valid op on each element of target, which is aligned. The
// other slices need not be. They are as long as target, or empty if op does not
// use them or the old values are not wanted. Shared says that target is in whole pages that other processes map,
// and that are writable if t is wide.
func Apply(op Op, t Type, target, operand, compare, old []byte, shared bool) {
	v := vectors{op, t.Size(), shared, target, operand, compare, old}
	switch t {
	case Int8:
		each(&v, onInteger[int8])
	case Uint8:
		each(&v, onInteger[uint8])
	case Int16:
		each(&v, onInteger[int16])
	case Uint16:
		each(&v, onInteger[uint16])
	case Int32:
		each(&v, onInteger[int32])
	case Uint32:
		each(&v, onInteger[uint32])
	case Int64:
		each(&v, onInteger[int64])
	case Uint64:
		each(&v, onInteger[uint64])
	case Float32:
		each(&v, onOrdered[float32])
	case Float64:
		each(&v, onOrdered[float64])
	case Complex64:
		each(&v, onNumber[complex64])
	default:
		each(&v, onNumber[complex128])
	}
}

type vectors struct {
	op                            Op
	size                          int
	shared                        bool
	target, operand, compare, old []byte
}

// locks guard the elements that the processor cannot swap, by address.
var locks [64]sync.Mutex

func each[T number](v *vectors, next func(op Op, value, operand, compare T) T) {
	for at := 0; at < len(v.target); at += v.size {
		var operand, compare, old T
		if len(v.operand) > 0 {
			operand = sys.Load[T](v.operand[at:])
		}
		if len(v.compare) > 0 {
			compare = sys.Load[T](v.compare[at:])
		}
		change := func(value T) T { return next(v.op, value, operand, compare) }
		switch element, address := v.target[at:], sys.Address(&v.target[at]); {
		case v.size == 4:
			word := sys.View[atomic.Uint32](element)
			old = swap(word.Load, word.CompareAndSwap, change)
		case v.size == 8 && address%8 == 0:
			word := sys.View[atomic.Uint64](element)
			old = swap(word.Load, word.CompareAndSwap, change)
		case v.size < 4 && v.shared:
			old = swapWithin(sys.WordAround(&element[0]), int(address%4), change)
		case v.size == 16 && v.shared && address%16 == 0 && sys.HasSwap128:
			old = swapWide(sys.View[[2]atomic.Uint64](element), change)
		default:
			lock, p := &locks[address/16%uint64(len(locks))], sys.View[T](element)
			lock.Lock()
			if old = *p; v.op != Read {
				*p = change(old)
			}
			lock.Unlock()
		}
		if len(v.old) > 0 {
			sys.Store(v.old[at:], old)
		}
	}
}

// swap changes a word that holds a T, and returns what it held. It writes
// nothing if that is no change, so read-only memory can be read.
func swap[T number, W uint32 | uint64](load func() W, cas func(old, next W) bool, change func(T) T) T {
	for {
		was := load()
		old := sys.Bits[T](was)
		if next := sys.Bits[W](change(old)); next == was || cas(was, next) {
			return old
		}
	}
}

// swapWithin is swap for a T that starts so many bytes into a word.
func swapWithin[T number](word *atomic.Uint32, offset int, change func(T) T) (old T) {
	swap(word.Load, word.CompareAndSwap, func(whole uint32) uint32 {
		var b [4]byte
		binary.NativeEndian.PutUint32(b[:], whole)
		old = sys.Load[T](b[offset:])
		sys.Store(b[offset:], change(old))
		return binary.NativeEndian.Uint32(b[:])
	})
	return old
}

// swapWide is swap for two words. It always writes, since only that shows that both were read at one time.
func swapWide[T number](words *[2]atomic.Uint64, change func(T) T) T {
	for {
		was, next := [2]uint64{words[0].Load(), words[1].Load()}, [2]uint64{}
		old := sys.Load[T](sys.Bytes(was[:]))
		if sys.Store(sys.Bytes(next[:]), change(old)); sys.Swap128(words, was[0], was[1], next[0], next[1]) {
			return old
		}
	}
}

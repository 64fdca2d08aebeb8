package weft

import (
	"math"
	"math/bits"
	"reflect"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/names"
)

// An AtomicOp says what becomes of a peer's element x, given an operand v and a
// value c to compare. It has libfabric's value.
//
// The bitwise operations need an integer type, and those that put values in
// order one that is not complex. The logical ones take what is not zero as true,
// and store 1 or 0.
type AtomicOp uint32

// The operations.
const (
	AtomicMin     = AtomicOp(atomics.Min)     // x = v if v < x
	AtomicMax     = AtomicOp(atomics.Max)     // x = v if v > x
	AtomicSum     = AtomicOp(atomics.Sum)     // x += v
	AtomicProd    = AtomicOp(atomics.Prod)    // x *= v
	AtomicLOr     = AtomicOp(atomics.LOr)     // x = x or v
	AtomicLAnd    = AtomicOp(atomics.LAnd)    // x = x and v
	AtomicBOr     = AtomicOp(atomics.BOr)     // x |= v
	AtomicBAnd    = AtomicOp(atomics.BAnd)    // x &= v
	AtomicLXor    = AtomicOp(atomics.LXor)    // x = x or v, but not both
	AtomicBXor    = AtomicOp(atomics.BXor)    // x ^= v
	AtomicRead    = AtomicOp(atomics.Read)    // x stays
	AtomicWrite   = AtomicOp(atomics.Write)   // x = v
	AtomicCSwap   = AtomicOp(atomics.CSwap)   // x = v if c == x
	AtomicCSwapNE = AtomicOp(atomics.CSwapNE) // x = v if c != x
	AtomicCSwapLE = AtomicOp(atomics.CSwapLE) // x = v if c <= x
	AtomicCSwapLT = AtomicOp(atomics.CSwapLT) // x = v if c < x
	AtomicCSwapGE = AtomicOp(atomics.CSwapGE) // x = v if c >= x
	AtomicCSwapGT = AtomicOp(atomics.CSwapGT) // x = v if c > x
	AtomicMSwap   = AtomicOp(atomics.MSwap)   // x = v&c | x&^c
	AtomicDiff    = AtomicOp(atomics.Diff)    // x -= v
)

var atomicOpNames = names.Table[AtomicOp]{
	Kind: "atomic operation",
	Names: map[AtomicOp]string{
		AtomicMin: "FI_MIN", AtomicMax: "FI_MAX", AtomicSum: "FI_SUM", AtomicProd: "FI_PROD",
		AtomicLOr: "FI_LOR", AtomicLAnd: "FI_LAND", AtomicBOr: "FI_BOR", AtomicBAnd: "FI_BAND",
		AtomicLXor: "FI_LXOR", AtomicBXor: "FI_BXOR", AtomicRead: "FI_ATOMIC_READ", AtomicWrite: "FI_ATOMIC_WRITE",
		AtomicCSwap: "FI_CSWAP", AtomicCSwapNE: "FI_CSWAP_NE", AtomicCSwapLE: "FI_CSWAP_LE", AtomicCSwapLT: "FI_CSWAP_LT",
		AtomicCSwapGE: "FI_CSWAP_GE", AtomicCSwapGT: "FI_CSWAP_GT", AtomicMSwap: "FI_MSWAP", AtomicDiff: "FI_DIFF",
	},
}

// String returns libfabric's name for op, such as "FI_SUM".
func (op AtomicOp) String() string { return atomicOpNames.Format(op) }

// code keeps a value that is too large from wrapping round to a valid one.
func (op AtomicOp) code() atomics.Op { return atomics.Op(min(op, math.MaxUint8)) }

// A Datatype is the type of an [Update]'s elements. It has libfabric's value.
type Datatype uint32

// The types, named as in Go.
const (
	Int8       = Datatype(atomics.Int8)
	Uint8      = Datatype(atomics.Uint8)
	Int16      = Datatype(atomics.Int16)
	Uint16     = Datatype(atomics.Uint16)
	Int32      = Datatype(atomics.Int32)
	Uint32     = Datatype(atomics.Uint32)
	Int64      = Datatype(atomics.Int64)
	Uint64     = Datatype(atomics.Uint64)
	Float32    = Datatype(atomics.Float32)
	Float64    = Datatype(atomics.Float64)
	Complex64  = Datatype(atomics.Complex64)
	Complex128 = Datatype(atomics.Complex128)
)

var datatypeNames = names.Table[Datatype]{
	Kind: "datatype",
	Names: map[Datatype]string{
		Int8: "FI_INT8", Uint8: "FI_UINT8", Int16: "FI_INT16", Uint16: "FI_UINT16",
		Int32: "FI_INT32", Uint32: "FI_UINT32", Int64: "FI_INT64", Uint64: "FI_UINT64",
		Float32: "FI_FLOAT", Float64: "FI_DOUBLE", Complex64: "FI_FLOAT_COMPLEX", Complex128: "FI_DOUBLE_COMPLEX",
	},
}

// String returns libfabric's name for t, such as "FI_INT64".
func (t Datatype) String() string { return datatypeNames.Format(t) }

// Size returns the bytes in one element, or zero if Weft has no such type.
func (t Datatype) Size() int { return t.code().Size() }

func (t Datatype) code() atomics.Type { return atomics.Type(min(t, math.MaxUint8)) }

// DatatypeOf returns the Datatype of T.
func DatatypeOf[T Number]() Datatype { return datatypes[reflect.TypeFor[T]().Kind()] }

const wordInt = Int32 + (Int64-Int32)*(bits.UintSize/64)

var datatypes = [...]Datatype{
	reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64, reflect.Int: wordInt,
	reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Uint: wordInt + 1, reflect.Uintptr: wordInt + 1,
	reflect.Float32: Float32, reflect.Float64: Float64, reflect.Complex64: Complex64, reflect.Complex128: Complex128,
}

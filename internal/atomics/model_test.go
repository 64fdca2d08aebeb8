package atomics

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
)

// The model works on the bytes of one element, with arithmetic wider than the
// element's, and shares no code with the package.

// A kind is what the model knows of a type.
type kind interface {
	of(n int64) []byte
	edges() [][]byte
	less(a, b []byte) bool
	equal(a, b []byte) bool
	compute(op Op, a, b []byte) []byte // Sum, Diff or Prod
	canonical(a []byte) []byte         // makes all NaNs alike
}

var kinds = map[Type]kind{
	Int8: integers{1, true}, Uint8: integers{1, false}, Int16: integers{2, true}, Uint16: integers{2, false},
	Int32: integers{4, true}, Uint32: integers{4, false}, Int64: integers{8, true}, Uint64: integers{8, false},
	Float32: floats{4, 1}, Float64: floats{8, 1}, Complex64: floats{4, 2}, Complex128: floats{8, 2},
}

// model returns what op makes of the element x, given operand v and c to compare.
func model(k kind, op Op, x, v, c []byte) []byte {
	either := func(condition bool, yes, no []byte) []byte {
		if condition {
			return yes
		}
		return no
	}
	bitwise := func(of func(i int) byte) (b []byte) {
		for i := range x {
			b = append(b, of(i))
		}
		return b
	}
	zero, one := k.of(0), k.of(1)
	switch op {
	case Read:
		return x
	case Write:
		return v
	case Min:
		return either(k.less(v, x), v, x)
	case Max:
		return either(k.less(x, v), v, x)
	case CSwap:
		return either(k.equal(c, x), v, x)
	case CSwapNE:
		return either(k.equal(c, x), x, v)
	case CSwapLT:
		return either(k.less(c, x), v, x)
	case CSwapLE:
		return either(k.less(c, x) || k.equal(c, x), v, x)
	case CSwapGT:
		return either(k.less(x, c), v, x)
	case CSwapGE:
		return either(k.less(x, c) || k.equal(c, x), v, x)
	case LOr:
		return either(k.equal(x, zero) && k.equal(v, zero), zero, one)
	case LAnd:
		return either(k.equal(x, zero) || k.equal(v, zero), zero, one)
	case LXor:
		return either(k.equal(x, zero) == k.equal(v, zero), zero, one)
	case BOr:
		return bitwise(func(i int) byte { return x[i] | v[i] })
	case BAnd:
		return bitwise(func(i int) byte { return x[i] & v[i] })
	case BXor:
		return bitwise(func(i int) byte { return x[i] ^ v[i] })
	case MSwap:
		return bitwise(func(i int) byte { return x[i] ^ (x[i]^v[i])&c[i] })
	default:
		return k.compute(op, x, v)
	}
}

func computes(op Op) bool { return op == Sum || op == Diff || op == Prod }

// reorder turns big-endian bytes into this host's, or back.
func reorder(b []byte) []byte {
	if b = slices.Clone(b); binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		slices.Reverse(b)
	}
	return b
}

// encode returns the low size bytes of bits.
func encode(bits uint64, size int) []byte {
	return reorder(binary.BigEndian.AppendUint64(nil, bits)[8-size:])
}

func unsigned(b []byte) *big.Int { return new(big.Int).SetBytes(reorder(b)) }

type integers struct {
	size   int
	signed bool
}

func (k integers) modulus() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*k.size)) }

func (k integers) value(b []byte) *big.Int {
	n := unsigned(b)
	if k.signed && n.BitLen() == 8*k.size {
		n.Sub(n, k.modulus())
	}
	return n
}

func (k integers) edges() (list [][]byte) {
	top := uint64(1) << (8*k.size - 1)
	for _, bits := range []uint64{0, 1, 2, top - 1, top, top + 1, math.MaxUint64, 1 << (4 * k.size), 0x5a3c96e1c3a5f00f} {
		list = append(list, encode(bits, k.size))
	}
	return list
}

func (k integers) compute(op Op, a, b []byte) []byte {
	n := new(big.Int)
	map[Op]func(x, y *big.Int) *big.Int{Sum: n.Add, Diff: n.Sub, Prod: n.Mul}[op](k.value(a), k.value(b))
	return encode(n.Mod(n, k.modulus()).Uint64(), k.size)
}

func (k integers) of(n int64) []byte       { return encode(uint64(n), k.size) }
func (k integers) less(a, b []byte) bool   { return k.value(a).Cmp(k.value(b)) < 0 }
func (integers) equal(a, b []byte) bool    { return bytes.Equal(a, b) }
func (integers) canonical(a []byte) []byte { return a }

// floats have one part if they are real, and two if complex.
type floats struct{ size, parts int }

func (k floats) value(b []byte) complex128 {
	var parts [2]float64
	for i := range k.parts {
		bits := unsigned(b[i*k.size:][:k.size]).Uint64()
		if parts[i] = math.Float64frombits(bits); k.size == 4 {
			parts[i] = float64(math.Float32frombits(uint32(bits)))
		}
	}
	return complex(parts[0], parts[1])
}

func (k floats) bytes(z complex128) (b []byte) {
	for _, part := range []float64{real(z), imag(z)}[:k.parts] {
		if math.IsNaN(part) {
			part = math.NaN()
		}
		bits := math.Float64bits(part)
		if k.size == 4 {
			bits = uint64(math.Float32bits(float32(part)))
		}
		b = append(b, encode(bits, k.size)...)
	}
	return b
}

func (k floats) edges() (list [][]byte) {
	huge, tiny, signaling := math.MaxFloat64, math.SmallestNonzeroFloat64, uint64(0xfff0000000000123)
	if k.size == 4 {
		huge, tiny, signaling = math.MaxFloat32, math.SmallestNonzeroFloat32, 0xff800123
	}
	minusZero := math.Copysign(0, -1)
	reals := []float64{0, minusZero, 1, -1.5, huge, tiny, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, r := range reals {
		list = append(list, k.bytes(complex(r, 0)))
	}
	if k.parts == 2 {
		for _, z := range []complex128{1i, 1 + 2i, complex(0, minusZero), complex(1, math.NaN())} {
			list = append(list, k.bytes(z))
		}
	}
	return append(list, bytes.Repeat(encode(signaling, k.size), k.parts))
}

func (k floats) compute(op Op, a, b []byte) []byte {
	x, y := k.value(a), k.value(b)
	if op == Prod && k.parts == 1 {
		return k.bytes(complex(real(x)*real(y), 0))
	}
	return k.bytes(map[Op]complex128{Sum: x + y, Diff: x - y, Prod: x * y}[op])
}

func (k floats) of(n int64) []byte         { return k.bytes(complex(float64(n), 0)) }
func (k floats) less(a, b []byte) bool     { return real(k.value(a)) < real(k.value(b)) }
func (k floats) equal(a, b []byte) bool    { return k.value(a) == k.value(b) }
func (k floats) canonical(a []byte) []byte { return k.bytes(k.value(a)) }

//go:build !portable

package collective

import "github.com/weft-fabric/weft"

var kernels = [...][weft.Complex128 + 1]kernel{
	addition: {
		weft.Int8: add8, weft.Uint8: add8, weft.Int16: add16, weft.Uint16: add16,
		weft.Int32: add32, weft.Uint32: add32, weft.Int64: add64, weft.Uint64: add64,
		weft.Float32: addF32, weft.Complex64: addF32, weft.Float64: addF64, weft.Complex128: addF64,
	},
	multiplication: {weft.Float32: mulF32, weft.Float64: mulF64},
	minimum:        {weft.Uint8: minU8, weft.Int32: minI32, weft.Uint32: minU32, weft.Float32: minF32, weft.Float64: minF64},
	maximum:        {weft.Uint8: maxU8, weft.Int32: maxI32, weft.Uint32: maxU32, weft.Float32: maxF32, weft.Float64: maxF64},
}

var avx2 = hasAVX2()

func kernelFor(o operator, typ weft.Datatype) kernel {
	switch {
	case !avx2:
		return nil
	case o == conjunction:
		return and
	case o == disjunction:
		return or
	case o == difference:
		return xor
	default:
		return kernels[o][typ]
	}
}

func hasAVX2() bool

func add8(dst, a, b *byte, n int)
func add16(dst, a, b *byte, n int)
func add32(dst, a, b *byte, n int)
func add64(dst, a, b *byte, n int)
func addF32(dst, a, b *byte, n int)
func addF64(dst, a, b *byte, n int)
func mulF32(dst, a, b *byte, n int)
func mulF64(dst, a, b *byte, n int)
func minI32(dst, a, b *byte, n int)
func minU32(dst, a, b *byte, n int)
func minU8(dst, a, b *byte, n int)
func minF32(dst, a, b *byte, n int)
func minF64(dst, a, b *byte, n int)
func maxI32(dst, a, b *byte, n int)
func maxU32(dst, a, b *byte, n int)
func maxU8(dst, a, b *byte, n int)
func maxF32(dst, a, b *byte, n int)
func maxF64(dst, a, b *byte, n int)
func and(dst, a, b *byte, n int)
func or(dst, a, b *byte, n int)
func xor(dst, a, b *byte, n int)

package sys

import (
	"sync/atomic"
	"unsafe"
)

// Plain is the constraint on types of which every bit pattern is a value.
type Plain interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~uint | ~uintptr |
		~float32 | ~float64 | ~complex64 | ~complex128
}

// View returns the start of b as a T, which must be free of pointers and no
// more strictly aligned than b.
func View[T any](b []byte) *T {
	var zero *T
	return (*T)(unsafe.Pointer(unsafe.SliceData(b[:unsafe.Sizeof(*zero)])))
}

// WordAround returns the aligned word that p is a part of, which must not be in Go's memory.
func WordAround(p *byte) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Add(unsafe.Pointer(p), -int(Address(p)%4)))
}

// Bytes returns the memory of s.
func Bytes[T Plain](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// Load reads a T from the start of b, however that is aligned.
func Load[T Plain](b []byte) T {
	var v [1]T
	copy(Bytes(v[:]), b)
	return v[0]
}

// Store writes v to the start of b, however that is aligned.
func Store[T Plain](b []byte, v T) { copy(b, Bytes([]T{v})) }

// Bits returns the bits of v as a To, which must be of the same size.
func Bits[To, From Plain](v From) To { return Load[To](Bytes([]From{v})) }

// Address returns where p is, for another process or for arithmetic. The caller
// keeps p reachable from the heap, where the runtime does not move it.
func Address[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

// Alias returns p as a pointer to a type that has the same layout.
func Alias[To, From any](p *From) *To { return (*To)(unsafe.Pointer(p)) }

// Past returns the T that starts so many bytes into what p points to. The caller knows that it fits.
func Past[T, Whole any](p *Whole, offset uint32) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), offset))
}

// AliasAll is Alias for a slice.
func AliasAll[To, From any](s []From) []To { return *(*[]To)(unsafe.Pointer(&s)) }

// CopyTo is copy(dst[at:], src) for places that do not overlap. For a word or two it makes neither a call nor a slice.
func CopyTo(dst []byte, at uint32, src []byte) {
	if past := uint(len(src) - 8); past > 8 || int64(at)+int64(len(src)) > int64(len(dst)) {
		copy(dst[at:], src)
	} else {
		to, from := unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), at), unsafe.Pointer(unsafe.SliceData(src))
		*(*[8]byte)(to) = *(*[8]byte)(from)
		*(*[8]byte)(unsafe.Add(to, past)) = *(*[8]byte)(unsafe.Add(from, past))
	}
}

// CopyFrom is likewise copy(dst, src[at:]).
func CopyFrom(dst, src []byte, at uint32) {
	if past := uint(len(dst) - 8); past > 8 || int64(at)+int64(len(dst)) > int64(len(src)) {
		copy(dst, src[at:])
	} else {
		to, from := unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), at)
		*(*[8]byte)(to) = *(*[8]byte)(from)
		*(*[8]byte)(unsafe.Add(to, past)) = *(*[8]byte)(unsafe.Add(from, past))
	}
}

// CopyFew is copy to a place of the same length that does not overlap. For 16 to 48 bytes it makes no call.
func CopyFew(dst, src []byte) {
	if past := uint(len(src) - 16); past > 32 || len(dst) != len(src) {
		copy(dst, src)
	} else {
		to, from := unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(src))
		*(*[16]byte)(to) = *(*[16]byte)(from)
		*(*[16]byte)(unsafe.Add(to, past/2)) = *(*[16]byte)(unsafe.Add(from, past/2))
		*(*[16]byte)(unsafe.Add(to, past)) = *(*[16]byte)(unsafe.Add(from, past))
	}
}

// CopyCached is copy in pieces. One long copy would make the runtime write past the cache, at a third of the speed.
func CopyCached(dst, src []byte) {
	const piece = 32 << 10
	for len(src) > piece {
		copy(dst[:piece], src)
		dst, src = dst[piece:], src[piece:]
	}
	CopyTo(dst, 0, src)
}

package buffer

import (
	"math"

	"github.com/weft-fabric/weft/internal/sys"
)

// Scattered pieces are seldom in a cache or the TLB, and the processor cannot tell where the next is. So the
// pages of a group are looked up together, and the start of each piece is fetched while those before it are copied.
const fetchGroup, fetchAhead, fetchBytes = 32, 4, 4 << 10

// A Vector is several buffers, seen as one run of bytes. The zero value is empty.
type Vector struct {
	First []byte
	rest  [][]byte // its storage is kept from one use to the next
	Len   int

	// The last piece of rest that was looked for, and where it starts after First. Going forward so takes no search.
	at, start int
}

// Set makes the empty vector v first, followed by more.
func (v *Vector) Set(first []byte, more [][]byte) {
	v.First, v.Len = first, len(first)
	for _, b := range more {
		v.Add(b)
	}
}

// Add appends a buffer.
func (v *Vector) Add(b []byte) {
	if v.Len == 0 {
		v.First = b
	} else if len(b) > 0 {
		v.rest = append(v.rest, b)
	}
	v.Len += len(b)
}

// IsContiguous reports whether First is all of v.
func (v *Vector) IsContiguous() bool { return len(v.rest) == 0 }

// Reset empties v.
func (v *Vector) Reset() {
	v.First, v.Len = nil, 0
	if len(v.rest) > 0 {
		clear(v.rest)
		v.rest, v.at, v.start = v.rest[:0], 0, 0
	}
}

// Span returns the contiguous bytes from offset from, ending at to or earlier.
// It is empty past the end.
func (v *Vector) Span(from, to int) []byte {
	b := v.tail(from)
	return b[:min(len(b), to-from)]
}

// tail returns what is left of the piece that has the given offset.
func (v *Vector) tail(offset int) []byte {
	if offset < len(v.First) {
		return v.First[offset:]
	}
	if offset -= len(v.First); offset < v.start {
		v.at, v.start = 0, 0
	}
	for ; v.at < len(v.rest); v.at++ {
		b := v.rest[v.at]
		if offset-v.start < len(b) {
			return b[offset-v.start:]
		}
		if v.start += len(b); v.at+fetchAhead < len(v.rest) {
			ahead := v.rest[v.at+fetchAhead:]
			if v.at%fetchGroup == 0 {
				sys.PrefetchFirsts(ahead[:min(len(ahead), fetchGroup)])
			}
			sys.Prefetch(ahead[0][:min(len(ahead[0]), fetchBytes)])
		}
	}
	return nil
}

// CopyIn copies as much of b as fits to the given offset.
func (v *Vector) CopyIn(offset int, b []byte) {
	for len(b) > 0 && offset < v.Len {
		n := copy(v.tail(offset), b)
		offset, b = offset+n, b[n:]
	}
}

// CopyOut fills b from the given offset. There must be that many bytes.
func (v *Vector) CopyOut(b []byte, offset int) { v.CopyShort(b, offset, math.MaxInt) }

// CopyShort is CopyOut that stops at a piece of which more than limit is left. It returns the bytes copied.
func (v *Vector) CopyShort(b []byte, offset, limit int) (n int) {
	for n < len(b) {
		piece := v.tail(offset + n)
		if len(piece) > limit {
			break
		}
		n += copy(b[n:], piece)
	}
	return n
}

// CopyFrom copies the bytes between two offsets from src, which has them and does not overlap v.
func (v *Vector) CopyFrom(src *Vector, from, to int) {
	for from < to {
		b := src.Span(from, to)
		dst := v.Span(from, from+len(b))
		sys.CopyCached(dst, b[:len(dst)])
		from += len(dst)
	}
}

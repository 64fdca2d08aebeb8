package buffer

import (
	"math"

	"github.com/weft-fabric/weft/internal/sys"
)

// Scattered pieces are seldom in a cache or the TLB, and the processor cannot tell where the next is. So the
// pages of a group are looked up together, and the start of each piece is fetched while those before it are copied.
const fetchGroup, fetchAhead, fetchBytes = 32, 4, 512

// Whole pieces of minFour to maxFour bytes are copied four at a time.
const minFour, maxFour = 1 << 10, 8 << 10

// fetchAfter follows the use of piece i.
func fetchAfter(pieces [][]byte, i int) {
	if i+fetchAhead < len(pieces) {
		ahead := pieces[i+fetchAhead:]
		if i%fetchGroup == 0 {
			sys.PrefetchFirsts(ahead[:min(len(ahead), fetchGroup)])
		}
		sys.Prefetch(ahead[0][:min(len(ahead[0]), fetchBytes)])
	}
}

// CopyIn copies as much of b as fits to the given offset.
func (v *Vector) CopyIn(offset int, b []byte) {
	for len(b) > 0 && offset < v.Len && v.Err() == nil {
		n := v.copyWhole(offset, b, math.MaxInt, true)
		if n == 0 {
			n = sys.CopyLong(v.Window(offset, offset+len(b)), b)
			v.Filled(n)
		}
		offset, b = offset+n, b[n:]
	}
}

// CopyOut fills b from the given offset. There must be that many bytes, and Err says whether they were to be had.
func (v *Vector) CopyOut(b []byte, offset int) {
	if v.Device == nil {
		v.CopyShort(b, offset, math.MaxInt)
		return
	}
	for n := 0; n < len(b) && v.Err() == nil; {
		n += copy(b[n:], v.Span(offset+n, offset+len(b)))
	}
}

// CopyShort is CopyOut from host memory that stops at a piece of which more than limit is left. It returns the bytes copied.
func (v *Vector) CopyShort(b []byte, offset, limit int) (n int) {
	for n < len(b) {
		piece := v.tail(offset + n)
		if len(piece) > limit {
			break
		}
		n += copy(b[n:], piece)
		n += v.copyWhole(offset+n, b[n:], limit, false)
	}
	return n
}

// copyWhole copies b in, or out to b, if a piece other than the first starts at the offset. It goes on
// while b has room for whole pieces of at most limit bytes, and returns their length.
func (v *Vector) copyWhole(offset int, b []byte, limit int, in bool) (n int) {
	if len(v.rest) == 0 || v.tail(offset) == nil || offset != len(v.First)+v.start {
		return 0
	}
	rest, at := v.rest, v.at
	for at < len(rest) && len(rest[at]) <= min(limit, len(b)-n) {
		piece, next, size := rest[at], at+4, 0
		if len(piece) >= minFour && next <= len(rest) {
			size = copyFour((*[4][]byte)(rest[at:]), b[n:], min(limit, maxFour), in)
		}
		if size == 0 && in {
			size, next = copy(piece, b[n:]), at+1
		} else if size == 0 {
			size, next = copy(b[n:], piece), at+1
		}
		for n += size; at < next; at++ {
			fetchAfter(rest, at)
		}
	}
	v.at, v.start = at, v.start+n
	return n
}

// copyFour is copyWhole for all of four pieces, or none.
func copyFour(pieces *[4][]byte, b []byte, limit int, in bool) (n int) {
	var cuts [4][]byte
	for i, piece := range pieces {
		if len(piece) > min(limit, len(b)-n) {
			return 0
		}
		cuts[i], n = b[n:][:len(piece)], n+len(piece)
	}
	switch {
	case !in:
		sys.CopyFour(&cuts, pieces)
	case areApart(pieces):
		sys.CopyFour(pieces, &cuts)
	default:
		return 0
	}
	return n
}

// areApart reports whether no two of the pieces, none of which is empty, overlap.
func areApart(pieces *[4][]byte) bool {
	for i, a := range pieces {
		for _, b := range pieces[:i] {
			if gap := sys.Address(&a[0]) - sys.Address(&b[0]); gap < uint64(len(b)) || -gap < uint64(len(a)) {
				return false
			}
		}
	}
	return true
}

// CopyFrom copies the bytes between two offsets from src, which has them and does not overlap v. Both are host memory.
func (v *Vector) CopyFrom(src *Vector, from, to int) {
	for from < to {
		b := src.Span(from, to)
		dst := v.Span(from, from+len(b))
		sys.CopyCached(dst, b[:len(dst)])
		from += len(dst)
	}
}

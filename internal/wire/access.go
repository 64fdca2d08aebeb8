package wire

import (
	"math"
	"math/bits"
)

// MaxSegments bounds the segments of one access, here as in C libfabric.
const MaxSegments = 4

// MaxBlocks bounds the blocks of one access, each of which takes blockSize bytes of its header.
const MaxBlocks, blockSize = 512, 16

// A Verb says what an access does.
type Verb uint8

// The verbs.
const (
	Write  Verb = iota + 1 // the message goes into the segments
	Read                   // the message is empty, and the reply is the segments
	Atomic                 // the message is operands
	Fetch                  // likewise, and the reply is the old values
)

// A Segment is a range of one of the target's regions.
type Segment struct {
	Key  uint64
	Addr uint64
	Len  int
}

// An Access is what a message flagged Remote is matched by.
type Access struct {
	Verb     Verb
	Op, Type uint8 // of an atomic, numbered as in libfabric
	Count    int
	Segments [MaxSegments]Segment
	// Blocks, if there are any, are the parts of the segments that a Read or Write moves. They
	// are kept as they travel, and after parsing lie in the bytes that were parsed.
	Blocks []byte
}

// AddBlock adds n bytes at an address within the segment of the given index.
func (a *Access) AddBlock(segment int, addr uint64, n int) {
	a.Blocks = le.AppendUint64(le.AppendUint64(a.Blocks, addr), uint64(n)|uint64(segment)<<32)
}

// Pieces returns the number of ranges that a moves: its blocks, or else its segments.
func (a *Access) Pieces() int {
	if len(a.Blocks) == 0 {
		return a.Count
	}
	return len(a.Blocks) / blockSize
}

// Piece returns one of those, and the index of its segment. What a peer has sent need not lie within that.
func (a *Access) Piece(i int) (segment uint, addr uint64, n int) {
	if len(a.Blocks) == 0 {
		return uint(i), a.Segments[i].Addr, a.Segments[i].Len
	}
	block := (*[blockSize]byte)(a.Blocks[i*blockSize:])
	word := le.Uint64(block[8:])
	return uint(word >> 32), le.Uint64(block[:]), int(word & math.MaxInt32)
}

// word returns what stands for a in the place of a tag.
func (a *Access) word() uint64 {
	return uint64(a.Verb) | uint64(a.Op)<<8 | uint64(a.Type)<<16 | uint64(a.Count)<<24 | uint64(len(a.Blocks)/blockSize)<<32
}

func (a *Access) appendSegments(b []byte, bigEndian bool) []byte {
	for _, s := range a.Segments[:a.Count] {
		addr, n, key := s.Addr, uint64(s.Len), s.Key
		if bigEndian {
			addr, n, key = bits.ReverseBytes64(addr), bits.ReverseBytes64(n), bits.ReverseBytes64(key)
		}
		b = le.AppendUint64(le.AppendUint64(le.AppendUint64(b, addr), n), key)
	}
	return b
}

// access reads the segments of the access that word describes.
func (r *reader) access(f *Frame, word uint64) {
	if f.Access == nil {
		f.Access = new(Access)
	}
	a := f.Access
	a.Verb, a.Op, a.Type, a.Count, a.Blocks = Verb(word), uint8(word>>8), uint8(word>>16), 0, nil
	segments, blocks := uint8(word>>24), word>>32
	if a.Verb < Write || a.Verb > Fetch || segments > MaxSegments || blocks > MaxBlocks || blocks > 0 && a.Verb > Read {
		r.err = violation("access", word)
		return
	}
	a.Count = int(segments)
	for i := range a.Count {
		a.Segments[i] = Segment{Addr: r.word(), Len: r.size(), Key: r.word()}
	}
	if blocks > 0 {
		a.Blocks = r.bytes(int(blocks) * blockSize)
	}
}

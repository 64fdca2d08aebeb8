package reliable

import (
	"sort"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/list"
)

const chunkSize = 16 << 10

// A piece is some of a stream.
type piece struct {
	start uint64
	b     []byte         // can grow up to its capacity
	own   *buffer.Buffer // holds those, unless they are lent
}

func (p *piece) end() uint64 { return p.start + uint64(len(p.b)) }

// A store holds the bytes of a stream from start to end, and after trim no memory while
// there are none.
type store struct {
	start, end uint64
	pieces     list.FIFO[piece]
	reading    int            // the piece that was last read
	reserved   bool           // the user is filling the last piece, which therefore stays
	spare      *buffer.Buffer // a chunk, which saves a conversation the pool
}

func (s *store) len() int { return int(s.end - s.start) }

// reserve returns room for at least n of the next bytes, which is at most chunkSize.
func (s *store) reserve(n int) []byte {
	var last *piece
	if s.pieces.Len() > 0 {
		last = s.pieces.At(s.pieces.Len() - 1)
	}
	if last == nil || cap(last.b)-len(last.b) < n {
		if s.spare == nil {
			s.spare = buffer.Get(chunkSize)
		}
		last = s.pieces.Add()
		last.start, last.b, last.own, s.spare = s.end, s.spare.B[:0], s.spare, nil
	}
	s.reserved = true
	return last.b[len(last.b):cap(last.b)]
}

// commit adds the first n bytes of that.
func (s *store) commit(n int) {
	last := s.pieces.At(s.pieces.Len() - 1)
	last.b, s.end, s.reserved = last.b[:len(last.b)+n], s.end+uint64(n), false
}

// add copies b.
func (s *store) add(b []byte) {
	for len(b) > 0 {
		n := copy(s.reserve(1), b)
		s.commit(n)
		b = b[n:]
	}
}

// borrow keeps b itself, until it is discarded or given back.
func (s *store) borrow(b []byte) {
	if len(b) > 0 {
		s.pieces.Push(piece{start: s.end, b: b[:len(b):len(b)]})
		s.end += uint64(len(b))
	}
}

// giveBack copies the borrowed pieces that start before an offset.
func (s *store) giveBack(before uint64) {
	for i := 0; i < s.pieces.Len() && s.pieces.At(i).start < before; i++ {
		if p := s.pieces.At(i); p.own == nil {
			from := max(p.start, s.start)
			left := p.b[from-p.start:]
			p.own = buffer.Get(len(left))
			p.start, p.b = from, p.own.B[:copy(p.own.B, left):len(left)]
		}
	}
}

func (s *store) appendTo(b []byte, from, to uint64) []byte {
	for from < to {
		p := s.pieceAt(from)
		part := p.b[from-p.start : min(to, p.end())-p.start]
		b, from = append(b, part...), from+uint64(len(part))
	}
	return b
}

// pieceAt takes no search for one who reads on.
func (s *store) pieceAt(offset uint64) *piece {
	for i := s.reading; i < min(s.reading+2, s.pieces.Len()); i++ {
		if p := s.pieces.At(i); offset-p.start < uint64(len(p.b)) {
			s.reading = i
			return p
		}
	}
	s.reading = sort.Search(s.pieces.Len(), func(i int) bool { return s.pieces.At(i).end() > offset })
	return s.pieces.At(s.reading)
}

// discard drops the bytes before an offset.
func (s *store) discard(before uint64) {
	keep := 0
	if s.reserved {
		keep = 1
	}
	for s.start = before; s.pieces.Len() > keep && s.pieces.At(0).end() <= before; s.reading = max(s.reading-1, 0) {
		own := s.pieces.Pop().own
		if s.spare == nil && own != nil && len(own.B) == chunkSize {
			s.spare = own
		} else {
			own.Release()
		}
	}
}

func (s *store) trim() {
	s.spare.Release()
	s.spare = nil
}

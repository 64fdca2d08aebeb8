//go:build !portable

package shm

import "github.com/weft-fabric/weft/internal/errno"

// reportEvery is how many inline pieces the reader takes between telling the
// writer. A full ring always holds that many, so the writer cannot starve.
const reportEvery = slotCount / 4

// A reader is our view of the ring that the peer fills.
type reader struct {
	ring  *ring
	slots uint32  // taken so far
	areas [3]area // by place
}

func (r *reader) peek() (s *slot, word uint64, ready bool) {
	s = &r.ring.slots[r.slots%slotCount]
	word = s.word.Load()
	return s, word, uint32(word>>32) == r.slots+1
}

// read hands at most a ring's worth of pieces to the handler, and reports
// whether there was any.
func (c *conn) read() bool {
	r := &c.r
	for i := range slotCount {
		s, word, ready := r.peek()
		if !ready {
			return i > 0
		}
		var piece []byte
		place, n := uint32(word)>>placeShift, int(word&lengthMask)
		switch {
		case place == inSlot && n <= inlineSize:
			piece = s.inline[:n]
		case place == inSmall && n <= smallPiece, place == inBulk && n <= bulkPiece:
			piece = r.areas[place].next(n)
		default:
			c.h.Closed(errno.Protocol.With("the peer corrupted its ring"))
			return true
		}
		r.slots++
		if c.h.Receive(piece); c.t == nil {
			return true
		}
		if place != inSlot {
			r.ring.taken[place].Store(r.areas[place].total)
		} else if r.slots%reportEvery != 0 {
			continue
		}
		r.ring.taken[inSlot].Store(r.slots)
		c.rouse(&r.ring.writerAsleep)
	}
	return true
}

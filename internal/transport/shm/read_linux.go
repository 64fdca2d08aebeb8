//go:build !portable

package shm

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport/slots"
)

// A reader is our view of the ring that the peer fills.
type reader struct {
	ring *ring
	slots.Reader
	areas [3]area // by place
}

// read hands at most a ring's worth of pieces to the handler, and reports
// whether there was any.
func (c *conn) read() bool {
	r := &c.r
	for i := range slots.Count {
		s, label, ready := r.Peek()
		if !ready {
			return i > 0
		}
		var piece []byte
		place, n := label>>placeShift, int(label&lengthMask)
		switch {
		case place == inSlot && n <= slots.Inline:
			piece = s.Bytes[:n]
		case place == inSmall && n <= smallPiece, place == inBulk && n <= bulkPiece:
			piece = r.areas[place].next(n)
		default:
			c.h.Closed(errno.Protocol.With("the peer corrupted its ring"))
			return true
		}
		r.Taken++
		if c.h.Receive(piece); c.t == nil {
			return true
		}
		if place != inSlot {
			r.ring.taken[place].Store(r.areas[place].total)
		} else if r.Taken%slots.ReportEvery != 0 {
			continue
		}
		r.ring.taken[inSlot].Store(r.Taken)
		c.rouse(&r.ring.writerAsleep)
	}
	return true
}

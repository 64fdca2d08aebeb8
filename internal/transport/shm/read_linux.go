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
	areas [3]area // by place, with what the writer has been told as taken
	owes  bool    // it has been told less than it may be waiting for
}

// read hands at most a ring's worth of pieces to the handler, and reports
// whether there was any.
func (c *conn) read() bool {
	n := c.take(slots.Count)
	if c.t != nil && c.r.owes {
		c.report()
	}
	return n > 0
}

// TakeOne implements [transport.Slotted]. The next Poll or Arm tells the writer.
func (c *conn) TakeOne() {
	if c.take(1); c.t != nil {
		c.t.heat(c)
	}
}

// Flush implements [transport.Slotted].
func (c *conn) Flush() {
	if c.w.Owed {
		c.t.checkSleepers()
	}
	if c.r.owes {
		c.report()
	}
}

// take hands at most limit pieces to the handler, and returns their number.
func (c *conn) take(limit int) int {
	r := &c.r
	for i := range limit {
		s, label, ready := r.Peek()
		if !ready {
			return i
		}
		var piece []byte
		place, n := label>>placeShift, int(label&lengthMask)
		switch {
		case place == inSlot && n <= slots.Inline:
			piece = s.Bytes[:n]
		case place == inSmall && n <= smallPiece, place == inBulk && n <= bulkPiece:
			piece, r.owes = r.areas[place].next(n), true
		default:
			c.h.Closed(errno.Protocol.With("the peer corrupted its ring"))
			return i + 1
		}
		r.Taken++
		if c.h.Receive(piece); c.t == nil {
			return i + 1
		}
		if r.Taken%slots.ReportEvery == 0 || place != inSlot && r.areas[place].isOverdue() {
			if r.owes = true; limit > 1 {
				c.report()
			}
		}
	}
	return limit
}

// report tells the writer how much has been taken.
func (c *conn) report() {
	r := &c.r
	for place := inSmall; place <= inBulk; place++ {
		if a := &r.areas[place]; a.taken != a.total {
			a.taken = a.total
			r.ring.taken[place].Store(a.total)
		}
	}
	r.ring.taken[inSlot].Store(r.Taken)
	r.owes = false
	c.rouse(&r.ring.writerAsleep)
}

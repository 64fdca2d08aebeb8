//go:build !portable

package shm

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/transport/slots"
)

const (
	smallPiece = 1 << 10
	// bulkPiece is small enough for the reader to copy one piece out while the
	// writer copies the next in.
	bulkPiece = 32 << 10
	// A write that follows no other has only its own pieces to overlap with, so it
	// goes in quarters, down to this and a line for the header.
	lonePiece = 8 << 10

	// maxBulk bounds the bulk areas that one transport keeps resident. Other
	// connections make do with their small area.
	maxBulk  = 64
	bulkIdle = time.Second
)

// A writer is our view of the ring that we fill.
type writer struct {
	slots.Writer
	ring    *ring
	areas   [3]area // by place
	blocked bool    // the last Write was short

	hasBulk  bool
	onTimer  func() // checkBulk, bound once
	bulkMark uint32 // the bulk area's total when last checked for use
}

// refresh looks at the reader's counts, and reports whether they have moved.
func (w *writer) refresh() bool {
	was, moved := w.Taken, false
	w.Taken = w.ring.taken[inSlot].Load()
	for place := inSmall; place <= inBulk; place++ {
		a, taken := &w.areas[place], w.ring.taken[place].Load()
		a.taken, moved = taken, moved || taken != a.taken
	}
	return moved || w.Taken != was
}

// behind reports whether the reader has moved since refresh.
func (w *writer) behind() bool {
	return w.ring.taken[inSlot].Load() != w.Taken
}

func (w *writer) hasRoom(place, n int) bool {
	return !w.Full() && (place == inSlot || w.areas[place].fits(n))
}

func (c *conn) Write(head, body []byte) int {
	w := &c.w
	if w.ring == nil {
		return 0
	}
	total, lone := len(head)+len(body), !w.Owed
	piece := bulkPiece
	if lone {
		piece = min(max(total/4, lonePiece)&^(line-1)+line, bulkPiece)
	}
	for left := total; left > 0; {
		place, n := inSlot, left
		switch {
		case left <= slots.Inline:
		case left > smallPiece && c.claimBulk():
			place, n = inBulk, min(left, piece)
		default:
			place, n = inSmall, min(left, smallPiece)
		}
		if !w.hasRoom(place, n) && (!w.refresh() || !w.hasRoom(place, n)) {
			w.blocked = true
			c.t.heat(c)
			return total - left
		}
		s := w.Next()
		dst := s.Bytes[:]
		if place != inSlot {
			dst = w.areas[place].next(n)
		}
		fromHead := copy(dst, head)
		head, body = head[fromHead:], body[copy(dst[fromHead:], body):]
		left -= n
		if w.Publish(s, uint32(place<<placeShift|n)); !w.Quiet() {
			c.Published()
		}
		if lone && left == 0 && place != inSlot {
			w.areas[place].claim(n)
		}
	}
	return total
}

// Slots implements [transport.Slotted].
func (c *conn) Slots() (*slots.Reader, *slots.Writer) { return &c.r.Reader, &c.w.Writer }

// Published implements [transport.Slotted]. Only after a fence is it certain that a
// reader that is just falling asleep sees the slot or is seen. While polls follow
// anyway, the next does that once for all writes.
func (c *conn) Published() {
	w := &c.w
	switch t := c.t; {
	case !t.polled:
		t.fence.Add(1)
	case !w.Owed:
		w.Owed = true
		t.owed = append(t.owed, c)
	case w.Filled-w.Taken > slots.Count*3/4:
		w.Taken = w.ring.taken[inSlot].Load() // so that a burst does not find the ring full
	}
	c.rouse(&w.ring.readerAsleep)
}

// claimBulk reports whether c may use its bulk area.
func (c *conn) claimBulk() bool {
	t := c.t
	if !c.w.hasBulk && t.bulkUsers < maxBulk {
		c.w.hasBulk = true
		t.bulkUsers++
		if c.w.onTimer == nil {
			c.w.onTimer = c.checkBulk
		}
		t.loop.After(&c.timer, bulkIdle, c.w.onTimer)
	}
	return c.w.hasBulk
}

// checkBulk gives the bulk area's pages back once it has been idle for a while.
func (c *conn) checkBulk() {
	w := &c.w
	bulk := &w.areas[inBulk]
	if bulk.total != w.bulkMark || w.ring.taken[inBulk].Load() != bulk.total {
		w.bulkMark = bulk.total
		c.t.loop.After(&c.timer, bulkIdle, w.onTimer)
		return
	}
	_ = unix.Madvise(bulk.mem, unix.MADV_REMOVE)
	c.dropBulk()
}

func (c *conn) dropBulk() {
	if c.w.hasBulk {
		c.w.hasBulk = false
		c.t.bulkUsers--
	}
}

//go:build !portable

package shm

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
)

const (
	commonHead = 16 // a length that is worth copying without a call
	smallPiece = 1 << 10
	// bulkPiece is small enough for the reader to copy one piece out while the
	// writer copies the next in.
	bulkPiece = 32 << 10

	// maxBulk bounds the bulk areas that one transport keeps resident. Other
	// connections make do with their small area.
	maxBulk  = 64
	bulkIdle = time.Second

	// prefetchAhead is how many slots early their cache lines are claimed.
	prefetchAhead = 4
)

// A writer is our view of the ring that we fill.
type writer struct {
	ring      *ring
	slots     uint32    // filled so far
	areas     [3]area   // by place
	taken     [3]uint32 // the reader's counts, when last looked at
	blocked   bool      // the last Write was short
	unchecked bool      // it is in its transport's list

	hasBulk  bool
	onTimer  func() // checkBulk, bound once
	bulkMark uint32 // the bulk area's total when last checked for use
}

// refresh looks at the reader's counts, and reports whether they have moved.
func (w *writer) refresh() bool {
	was := w.taken
	for i := range w.taken {
		w.taken[i] = w.ring.taken[i].Load()
	}
	return w.taken != was
}

// behind reports whether the reader has moved since refresh.
func (w *writer) behind() bool {
	return w.ring.taken[inSlot].Load() != w.taken[inSlot]
}

func (w *writer) hasRoom(place, n int) bool {
	return w.slots-w.taken[inSlot] < slotCount && (place == inSlot || w.areas[place].fits(n, w.taken[place]))
}

func (c *conn) Write(head, body []byte) int {
	w := &c.w
	if w.ring == nil {
		return 0
	}
	total := len(head) + len(body)
	if total <= inlineSize && total > 0 && w.slots-w.taken[inSlot] < slotCount {
		s := &w.ring.slots[w.slots%slotCount]
		if len(head) == commonHead {
			*(*[commonHead]byte)(s.inline[:]) = [commonHead]byte(head)
		} else {
			copy(s.inline[:], head)
		}
		copy(s.inline[len(head):], body)
		c.publish(s, inSlot, total)
		return total
	}
	for left := total; left > 0; {
		place, n := inSlot, left
		switch {
		case left <= inlineSize:
		case left > smallPiece && c.claimBulk():
			place, n = inBulk, min(left, bulkPiece)
		default:
			place, n = inSmall, min(left, smallPiece)
		}
		if !w.hasRoom(place, n) && (!w.refresh() || !w.hasRoom(place, n)) {
			w.blocked = true
			c.t.heat(c)
			return total - left
		}
		s := &w.ring.slots[w.slots%slotCount]
		dst := s.inline[:]
		if place != inSlot {
			dst = w.areas[place].next(n)
		}
		fromHead := copy(dst, head)
		head, body = head[fromHead:], body[copy(dst[fromHead:], body):]
		left -= n
		c.publish(s, place, n)
	}
	return total
}

// publish hands the next slot, s, to the reader. Only after a fence is it certain
// that a reader that is just falling asleep sees the slot or is seen. While polls
// follow anyway, the next does that once for all writes.
func (c *conn) publish(s *slot, place, n int) {
	w := &c.w
	w.slots++
	sys.Publish(&s.word, uint64(w.slots)<<32|uint64(place)<<placeShift|uint64(n))
	switch t := c.t; {
	case !t.polled:
		t.fence.Add(1)
	case !w.unchecked:
		w.unchecked = true
		t.unchecked = append(t.unchecked, c)
	case w.slots+prefetchAhead-w.taken[inSlot] < slotCount:
		// Only in a burst: after a lone message the reader would have to fetch the line back.
		sys.PrefetchWrite(&w.ring.slots[(w.slots+prefetchAhead)%slotCount].word)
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

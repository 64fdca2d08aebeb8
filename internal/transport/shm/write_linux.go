//go:build !portable

package shm

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport/ring"
)

const (
	// ringPiece is the most that goes in the ring if there is a bulk area. That keeps more messages in flight.
	ringPiece = 1<<10 + line
	// bulkPiece is small enough for the reader to copy one piece out while the
	// writer copies the next in.
	bulkPiece = 32 << 10
	// minCut is the length below which more pieces would cost more than they overlap.
	minCut = 24 << 10

	// claimAhead is how far beyond the next record the lines are fetched in a run.
	claimAhead = 4*line + 8

	// maxBulk bounds the bulk areas that one transport keeps resident. Other
	// connections make do with their ring.
	maxBulk  = 64
	bulkIdle = time.Second
)

// A writer is our view of the channel that we fill.
type writer struct {
	ring.Writer
	shared  *channel
	bulk    area
	filler  filler
	blocked bool // the last Write was short

	hasBulk  bool
	onTimer  func() // checkBulk, bound once
	bulkMark uint32 // the bulk area's total when last checked for use
}

// refresh looks at the reader's counts.
func (w *writer) refresh() {
	w.Taken = w.shared.ringTaken.Load()
	w.bulk.taken = w.shared.bulkTaken.Load()
}

// behind reports whether the reader has moved since refresh.
func (w *writer) behind() bool { return w.shared.ringTaken.Load() != w.Taken }

// nextRecord returns the place of n bytes in the ring, or nil if there is no room.
func (w *writer) nextRecord(n int) []byte {
	if w.Full() {
		if w.refresh(); w.Full() {
			return nil
		}
	}
	return w.Bytes(uint32(n))
}

// nextPiece is likewise for the bulk area.
func (w *writer) nextPiece(n int, endsPage bool) []byte {
	p := w.bulk.placeOf(n, endsPage)
	if w.Full() || !w.bulk.isFree(p) {
		if w.refresh(); w.Full() || !w.bulk.isFree(p) {
			return nil
		}
	}
	return w.bulk.take(p, n)
}

func (c *conn) Write(head, body []byte) int {
	w := &c.w
	if w.shared == nil {
		return 0
	}
	total, lone := len(head)+len(body), !w.InRun()
	w.Close()
	piece := bulkPiece
	if lone && total > minCut {
		// A write that follows no other has only its own pieces to overlap with.
		piece = min(total/4&^(page-1)+page, bulkPiece)
	}
	claimed := lone && total <= maxClaim
	for left := total; left > 0; {
		var (
			dst          []byte
			length, more uint32
		)
		switch {
		case left <= ringPiece || !w.hasBulk && !c.claimBulk():
			dst = w.nextRecord(min(left, ring.MaxLen))
			length = uint32(len(dst))
		case lone && left <= piece:
			// The reader's processor fetches on to the end of a page, and would take the lines that are claimed for the next.
			dst, more = w.nextPiece(left, true), inBulk+endsPage+uint32(left)
		default:
			dst = w.nextPiece(min(left, piece), false)
			more = inBulk + uint32(len(dst))
		}
		if dst == nil {
			w.blocked = true
			c.t.heat(c)
			return total - left
		}
		fromHead := min(len(head), len(dst))
		if sys.CopyTo(dst, 0, head[:fromHead]); claimed {
			copy(dst[fromHead:], body)
		} else {
			w.filler.fill(c.t.loop, dst[fromHead:], body[:len(dst)-fromHead])
		}
		w.Publish(length, more)
		if c.Advance(); more&endsPage != 0 && (claimed || !w.filler.streams) {
			c.sentBulk = min(left, maxClaim)
			sys.PrefetchWrite(w.bulk.next(c.sentBulk))
		}
		if left -= len(dst); left > 0 {
			head, body = head[fromHead:], body[len(dst)-fromHead:]
		}
	}
	return total
}

// Ring implements [transport.Ringed].
func (c *conn) Ring() *ring.Writer { return &c.w.Writer }

// Advance implements [transport.Ringed]. Only after a fence is it certain that a
// reader that is just falling asleep sees the record or is seen. While polls follow
// anyway, the next does that once for all writes.
func (c *conn) Advance() {
	w := &c.w
	switch t, n := c.t, w.Advance(); {
	case w.InRun():
		// In a run of records, the lines of the next few are fetched while these are made.
		sys.PrefetchWrite(w.Ahead(3*n + claimAhead))
		if w.Total-w.Taken > ring.Capacity*3/4 {
			w.Taken = w.shared.ringTaken.Load() // so that no record has to wait for that
		}
	case t.polled:
		w.StartRun()
		t.owed, c.nextOwed = c, t.owed
		if c.sent, c.sentBulk = n, 0; n > maxWatched {
			sys.PrefetchWrite(w.Span(n)[line:]) // which the reader leaves alone
		}
	default:
		t.fence.Add(1)
	}
	c.rouse(w.Asleep)
}

// claimBulk reports whether c may start to use its bulk area.
func (c *conn) claimBulk() bool {
	t := c.t
	if t.bulkUsers < maxBulk {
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
	bulk := &w.bulk
	if bulk.total != w.bulkMark || w.shared.bulkTaken.Load() != bulk.total {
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

//go:build !portable

package shm

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport/ring"
)

const (
	// reportEvery is how much of its ring the reader takes before it owes the writer a report.
	// That leaves room for a record, so the writer cannot starve.
	reportEvery = ring.Capacity / 3
	// maxBatch is how many records one connection has read before others get a turn.
	maxBatch = 32
	// lagPauses take about as long as a line between far cores.
	lagPauses = 8
	// maxFetched bounds a piece that is fetched whole before it is copied. It covers those of a 64 KiB message.
	maxFetched = 5 * page
)

// A reader is our view of the channel that the peer fills.
type reader struct {
	ring.Reader
	shared   *channel
	bulk     area   // with what the writer has been told as taken
	reported uint32 // likewise of the ring
	fetched  bool   // the next piece of the bulk area is on its way to the cache
	trailing bool   // the last poll has taken from a record that is still open
}

// lag lets the writer add to its open record, whose first line each look takes away from it. Looking at other rings does as well.
func (r *reader) lag(rings int) {
	for range lagPauses / rings {
		sys.Pause()
	}
	r.trailing = false
}

// owes reports whether the writer may be waiting for a report.
func (r *reader) owes() bool {
	return r.Total-r.reported >= reportEvery || r.bulk.total-r.bulk.taken >= bulkPiece
}

// take hands the handler a batch of records, and reports whether there may be more.
func (c *conn) take() bool {
	r, l := &c.r, c.t.loop
	l.Sated = false
	for range maxBatch {
		label, ready := r.Peek()
		if !ready || !c.takeRecord(label) || r.Seen != 0 || c.t == nil {
			return false
		}
		if l.Sated {
			break
		}
		if r.owes() {
			c.report()
		}
	}
	return true
}

// takeRecord hands the handler what is new in the next record. It reports false if c has been closed.
func (c *conn) takeRecord(label uint32) bool {
	r := &c.r
	// Where a short record ends does not depend on its label, so the processor can fetch those that follow.
	if label|r.Seen <= ring.OneLine {
		if c.h.Receive(r.Bytes(label)); c.mem != nil {
			r.ReleaseLine()
		}
		return c.mem != nil
	}
	var piece []byte
	switch n, had := label&^ring.Open, r.Seen&^ring.Open; {
	case had <= n && n <= ring.MaxLen:
		if piece = r.Bytes(n)[had:]; len(piece) > maxWatched {
			sys.Prefetch(piece) // while its first frame is matched
		}
	case r.Seen == 0 && label&^endsPage-inBulk <= bulkPiece:
		size, lone := int(label&^endsPage-inBulk), label&endsPage != 0
		if piece = r.bulk.take(r.bulk.placeOf(size, lone), size); c.w.filler.streams && maxClaim < size && size <= maxFetched {
			sys.Prefetch(piece) // our own pieces go through memory, so the peer's likely do too
		} else if lone && size <= 2*page && !r.fetched {
			sys.Prefetch(piece[:min(len(piece), maxClaim)]) // nothing else is in flight
		}
		r.fetched = false
	default:
		c.h.Closed(errno.Protocol.With("the peer corrupted its ring"))
		return false
	}
	if len(piece) > 0 {
		c.h.Receive(piece)
	}
	switch {
	case c.mem == nil:
		return false
	case label >= inBulk:
		r.ReleaseLine()
	case label&ring.Open != 0:
		r.Seen = label
	default:
		r.Release(label)
	}
	return true
}

// report tells the writer how much has been taken.
func (c *conn) report() {
	r := &c.r
	if r.bulk.taken != r.bulk.total {
		r.bulk.taken = r.bulk.total
		r.shared.bulkTaken.Store(r.bulk.total)
	}
	r.reported = r.Total
	r.shared.ringTaken.Store(r.Total)
	c.rouse(&r.shared.writerAsleep)
}

// settle reports what lets the writer give back an idle bulk area, too.
func (c *conn) settle() {
	if c.r.owes() || c.r.bulk.taken != c.r.bulk.total {
		c.report()
	}
}

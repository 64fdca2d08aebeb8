//go:build !portable

package shm

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport/ring"
)

const (
	// reportEvery is how much of its ring the reader takes before it owes the writer a report.
	// That leaves room for a record, so the writer cannot starve.
	reportEvery = ring.Capacity / 3
	// maxBatch is how many records one connection has read before others get a turn. The
	// completions of more would not stay in the first-level cache until they are reaped.
	maxBatch = 32
)

// A reader is our view of the channel that the peer fills.
type reader struct {
	ring.Reader
	shared   *channel
	bulk     area   // with what the writer has been told as taken
	reported uint32 // likewise of the ring
}

// owes reports whether the writer may be waiting for a report.
func (r *reader) owes() bool {
	return r.Total-r.reported >= reportEvery || r.bulk.total-r.bulk.taken >= bulkPiece
}

// take hands at most limit records to the handler.
func (c *conn) take(limit int) {
	r := &c.r
	for label, ready := r.Peek(); ready; label, ready = r.Peek() {
		// Where a short record ends does not depend on its label, so the processor can fetch those that follow.
		if label <= ring.OneLine {
			if c.h.Receive(r.Bytes(label)); c.mem == nil {
				return
			}
			r.ReleaseLine()
		} else if !c.takeLong(label) {
			return
		}
		if limit--; limit == 0 || c.t == nil {
			return
		}
		if r.owes() {
			c.report()
		}
	}
}

// takeLong reports false if c has been closed.
func (c *conn) takeLong(label uint32) bool {
	r := &c.r
	var piece []byte
	switch {
	case label <= ring.MaxLen:
		piece = r.Bytes(label)
	case label-inBulk <= bulkPiece:
		piece, label = r.bulk.next(int(label-inBulk)), 0
	default:
		c.h.Closed(errno.Protocol.With("the peer corrupted its ring"))
		return false
	}
	if c.h.Receive(piece); c.mem != nil {
		r.Release(label)
	}
	return c.mem != nil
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

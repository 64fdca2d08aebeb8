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
	// maxBatch is how many records one connection has read before others get a turn.
	maxBatch = 128
)

// A reader is our view of the channel that the peer fills.
type reader struct {
	ring.Reader
	shared   *channel
	bulk     area   // with what the writer has been told as taken
	reported uint32 // likewise of the ring
	answered uint32 // our own ring's total at the last read
}

// owes reports whether the writer may be waiting for a report.
func (r *reader) owes() bool {
	return r.Total-r.reported >= reportEvery || r.bulk.total-r.bulk.taken >= bulkPiece
}

// read hands records to the handler, of which there is at least one.
//
// What comes after we have written is likely an answer, and to be answered. Looking for
// more behind it would cost a trip between the cores, as would our next record unless that is
// fetched while its bytes are still being made.
func (c *conn) read() {
	if c.r.answered == c.w.Total {
		c.take(maxBatch)
		return
	}
	c.r.answered = c.w.Total
	c.w.Claim(0, line)
	c.take(1)
}

// take hands at most limit records to the handler.
func (c *conn) take(limit int) {
	r := &c.r
	for label, ready := r.Peek(); ready; label, ready = r.Peek() {
		var piece []byte
		switch {
		case label <= ring.MaxLen:
			piece = r.Bytes(label)
		case label-inBulk <= bulkPiece:
			piece, label = r.bulk.next(int(label-inBulk)), 0
		default:
			c.h.Closed(errno.Protocol.With("the peer corrupted its ring"))
			return
		}
		if c.h.Receive(piece); c.mem == nil {
			return
		}
		r.Release(label)
		if limit--; limit == 0 || c.t == nil {
			return
		}
		if r.owes() {
			c.report()
		}
	}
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

//go:build !portable

package shm

import (
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport/ring"
)

// A poll that follows a write is likely after an answer, which is likely to be answered in
// turn. Each trip of a cache line between the cores is then most of a message's time, and a
// reader that looks too early adds one: it takes the line from a writer who needs it back.
// So the poll puts off its first look until the answer is usually there, and fetches the lines of
// our next record along with the answer's. It takes one record without looking behind it.

const (
	// answerPauses take about 4 µs. That outlasts an answer from an MPI rank that has yielded its core.
	answerPauses = 192
	// maxWatched is the longest answer whose lines are all looked at together. With more, an early look costs too much.
	maxWatched = 6*line - 8
	// maxHold bounds the cycles before the first look, and so what a quick answer among slow ones loses.
	// Each byte that has been claimed adds one, since the peer has to read as many.
	maxHold = 1500
	// An early look moves the next by missWeight times as much as a late one, so one in five is early.
	// For an answer that is watched it is one in three. On a busy host its timing varies by more than an
	// early look costs, and two sides that wait for each other's slowest answers make those slower still.
	missWeight, watchedMissWeight = 4, 2
	// With a hold of at most lateHold, the answer tends to be there already, as when two sides send at once.
	lateHold   = 20
	maxBackoff = 255
)

// A conversation is what a connection has learned of its answers.
type conversation struct {
	skip, backoff int    // polls that do not wait, since that has not paid
	hold          int    // cycles before the first look
	early         bool   // the last such look was
	sent          uint32 // the length of our last record
	sentBulk      int    // and of the piece that it stands for, if its successor is to be claimed
	received      uint32 // the length of the last answer, if that is to be watched
	receivedBulk  int    // or of its piece, if that is short
}

// expectsAnswer reports whether looking for one has been paying off.
func (v *conversation) expectsAnswer() bool {
	v.skip = max(v.skip-1, -1)
	return v.skip < 0
}

// looked notes whether the first look has found the answer.
func (v *conversation) looked(found bool) {
	step := 1 + v.hold>>7
	if found {
		v.hold = max(v.hold-step, 0)
		return
	}
	weight := missWeight
	if v.received > 0 {
		weight = watchedMissWeight
	}
	v.hold = min(v.hold+weight*step, maxHold+int(v.sent)+v.sentBulk)
}

// gaveUp notes that the answer has not come soon.
func (v *conversation) gaveUp() {
	v.early, v.hold, v.skip, v.backoff = false, v.hold/2, v.backoff, min(2*v.backoff+1, maxBackoff)
}

// takeAnswer reports whether a record has come. It waits for one only if the poll has found nothing else.
func (c *conn) takeAnswer(wait bool) bool {
	v := &c.conversation
	if !wait && !c.r.IsReady() {
		return false
	}
	c.t.heat(c)
	if v.looked(!v.early); wait {
		zero := sys.Delay(v.hold)
		c.r.After(zero)
		c.w.After(zero)
		c.w.bulk.at += int(zero)
	}
	if v.received > ring.OneLine || v.sentBulk > 0 {
		sys.Prefetch(c.r.Bytes(v.received)) // ahead of the claims
	}
	if c.r.fetched = v.receivedBulk > 0 && v.hold <= lateHold; c.r.fetched {
		sys.Prefetch(c.r.bulk.next(v.receivedBulk))
	}
	if sys.PrefetchWrite(c.w.Span(v.sent)); v.sentBulk > 0 {
		sys.PrefetchWrite(c.w.bulk.next(v.sentBulk))
	}
	label, ready := c.r.Peek()
	if v.early = !ready; v.early {
		c.r.fetched = false
		if label, ready = c.r.Await(answerPauses, v.received); !ready {
			v.gaveUp()
			return false
		}
	}
	if v.backoff, v.received, v.receivedBulk = 0, label, 0; label > maxWatched {
		if v.received = 0; label-inBulk-endsPage <= maxClaim {
			v.receivedBulk = int(label - inBulk - endsPage)
		}
	}
	c.takeRecord(label)
	return true
}

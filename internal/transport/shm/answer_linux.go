//go:build !portable

package shm

import (
	"time"

	"github.com/weft-fabric/weft/internal/sys"
)

// A poll that follows a write is likely after an answer, which is likely to be answered in
// turn. Each trip of a cache line between the cores is then most of a message's time. So the
// poll watches that one ring for a moment, and with it the further lines that the last answer
// took. It takes one record without looking behind it, and has the lines of our next fetched
// while its caller is still on the way to writing them.

const (
	// answerPeeks take about a microsecond.
	answerPeeks = 48
	// timeEvery is how many answers are timed together, and tryEvery how many such laps come to one trial.
	timeEvery, tryEvery = 64, 16
	// maxWatched is the longest record whose lines travel together. The further lines of a longer
	// one are fetched for writing long before, and the reader leaves them alone until they are done.
	maxWatched = 6*line - 8
	maxBackoff = 63
)

// A conversation is what a connection has learned of its answers.
type conversation struct {
	skip, backoff  int    // polls that do not wait, since that has not paid
	sent, received uint32 // the lengths of the last records, if they were watched

	// Between cores that share no cache, our lines are best fetched as soon as the answer is there. Between
	// near ones that gives the reader time to take them back. Only a trial tells which it is.
	early   bool
	answers uint
	timedAt time.Duration
	best    time.Duration // of the last laps before a trial
}

// lap notes that timeEvery more answers have come.
func (v *conversation) lap(now time.Duration) {
	took := now - v.timedAt
	switch v.timedAt = now; v.answers / timeEvery % tryEvery {
	case tryEvery - 3:
		v.best = took
	case tryEvery - 2:
		v.best = min(v.best, took)
	case tryEvery - 1:
		v.best, v.early = min(v.best, took), !v.early
	case 0:
		v.early = v.early == (took < v.best)
	}
}

func watched(n uint32) uint32 {
	if n > maxWatched {
		return 0
	}
	return n
}

// expectsAnswer reports whether looking for one has been paying off.
func (v *conversation) expectsAnswer() bool {
	v.skip = max(v.skip-1, -1)
	return v.skip < 0
}

// takeAnswer reports whether a record has come. It waits for one only if the poll has found nothing else.
func (c *conn) takeAnswer(wait bool) bool {
	v := &c.conversation
	if !wait && !c.r.IsReady() {
		return false
	}
	if v.answers++; v.answers%timeEvery == 0 {
		v.lap(c.t.loop.Clock())
	}
	c.t.heat(c)
	next := c.w.Place(0, v.sent)
	label, ready := c.r.Await(answerPeeks, v.received)
	if !ready {
		v.skip, v.backoff = v.backoff, min(2*v.backoff+1, maxBackoff)
		return false
	}
	if v.backoff, v.received = 0, watched(label); v.early {
		sys.PrefetchWrite(next)
	}
	if c.takeRecord(label) && !v.early {
		sys.PrefetchWrite(next)
	}
	return true
}

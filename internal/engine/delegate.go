package engine

import (
	"time"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/wire"
)

// Reading ordinary memory takes a system call, which costs for each piece and page. A target whose program
// is polling anyway answers several times as fast, and any target does for many short blocks. So those
// reads are delegated to it. If it turns out to have stopped, the processor takes them over.

const (
	// awayAfter is how long the target may be silent before that.
	awayAfter = 20 * time.Millisecond
	// maxDelegated keeps the requests from filling the ring of a target that has stopped.
	maxDelegated = 64
)

type delegation struct {
	delegated  int // reads that the target has
	patience   loop.Timer
	onPatience func() // checkAway, bound once
	quietAt    uint64 // what had been read of the stream when that was started
	away       bool
}

// delegates reports whether the read o, which the processor could make by a system call, is left to the target.
func (c *conn) delegates(o *op) bool {
	a := o.remote
	if c.away && c.quietAt == c.Link.Read || len(a.Blocks) == 0 && (a.other.Len > maxTimed || !c.Link.Mapper.IsPolled()) {
		return false
	}
	if o.delegated = true; !c.patience.Running() {
		c.awaitTarget()
	}
	return true
}

func (c *conn) awaitTarget() {
	if c.onPatience == nil {
		c.onPatience = c.checkAway
	}
	c.away, c.quietAt = false, c.Link.Read
	c.w.Loop.After(&c.patience, awayAfter, c.onPatience)
}

func (c *conn) checkAway() {
	if c.Link.Blocked && !c.accesses.Empty() {
		c.Schedule() // a read that cannot even be asked for may be ours to make now
	} else if c.accessing == 0 {
		return
	}
	away := c.quietAt == c.Link.Read
	c.awaitTarget()
	if c.away = away; !away || c.changing > 0 || c.barriers > c.readBarriers || c.unsettled != 0 || c.hasSentInOrder() {
		return // a change that a read is in order with may or may not have been made
	}
	for m := range c.arriving.All {
		if o := m.recv; o != nil && c.mayTakeOver(o) {
			m.drop()
			o.stage, o.message, o.buf, o.remote.other = loose, nil, o.remote.other, o.buf
			c.takeOver(o)
		}
	}
	for o := range c.waiting.All {
		if c.mayTakeOver(o) {
			c.takeOver(o)
		}
	}
}

// mayTakeOver tries the system call, since the target cannot be asked twice.
func (c *conn) mayTakeOver(o *op) bool {
	if !o.delegated {
		return false
	}
	var probe [1]byte
	for _, p := range o.remote.places[:o.remote.Count] {
		if !c.Link.Mapper.Read(probe[:], p.At(p.Base)) {
			return false
		}
	}
	return true
}

func (c *conn) takeOver(o *op) {
	c.switchLane(o, byProcessor, moving)
	c.Schedule()
}

// readByStream has the target serve the read o after all, since the system will not let us.
func (c *conn) readByStream(o *op) {
	a := o.remote
	for _, p := range a.places[:a.Count] {
		if p.View.Mapping == nil {
			p.Direct = 0
		}
	}
	c.switchLane(o, byStream, waiting)
	c.Emit(&wire.Frame{Kind: wire.Message, Flags: wire.Remote, ID: o.id, Access: &a.Access})
}

// switchLane has the read o start again.
func (c *conn) switchLane(o *op, to lane, s stage) {
	c.unlink(o)
	c.tally(o, -1)
	o.lane, o.wantAnswer, o.framed, c.unqueued = to, to == byStream, 0, 0
	c.began(o)
	c.place(o, s)
}

package engine

import (
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/wire"
)

// A send must not succeed while its bytes could still die with this process. On a volatile
// link it therefore waits until the link vouches for it, or else for a receipt: the sender
// follows it with a Ping, and the Pong, like any Ping, says how much of the stream has been read. One Ping
// serves all the sends of a write.

const (
	// pongBytes is the most that a Pong that waits may be the receipt for.
	pongBytes = 64 << 10
	// chattyPings is how many Pings may come between two messages of ours for a reply to seem likely.
	chattyPings = 2
	// replyPasses is how many passes a Pong waits for it.
	replyPasses  = 4
	recheckEvery = 10 * time.Millisecond
)

// receipts are a connection's, in both directions.
type receipts struct {
	risky     bool // the link neither vouched for the last send, nor said that it would
	recheck   loop.Timer
	onRecheck func() // Schedule, bound once

	// Places in the stream that we write.
	wanted     uint64 // the end of the last send that needs a receipt
	pingedAt   uint64 // what the last Ping asks a receipt for
	receiptFor uint64 // what the peer has read

	owesPong  bool
	reported  uint64 // in our last Pong
	pings     int    // since our last message
	repliesAt uint64 // the count of our messages when that was last looked at
}

// needsReceipt reports whether a send with these flags is not done once it is written.
func (c *conn) needsReceipt(flags Flags) bool {
	return c.link.Traits.Volatile && flags&(Send|Inject) == Send
}

// asksReceipt is needsReceipt for a link that is not likely to vouch for the send.
func (c *conn) asksReceipt(flags Flags) bool {
	return c.needsReceipt(flags) && (c.link.Keeper == nil || c.risky)
}

// needsAck reports whether the send o is to ask for Done in place of a receipt.
func (c *conn) needsAck(o *op) bool {
	if c.link.Lacks(link.Receipts) {
		// That C's kernel has a message is not enough: C drops all that it has yet to read once a write to us fails.
		return o.flags&Inject == 0 && !c.link.IsPaused()
	}
	// A Ping behind a long one would take a write of its own.
	return o.buf.Len > link.CopyLimit && c.link.Keeper == nil && c.needsReceipt(o.flags)
}

// isUnconfirmed reports whether a send may yet have to wait for a receipt.
func (c *conn) isUnconfirmed() bool {
	return c.confirming.Len() > 0 || c.link.Traits.Volatile && c.staged.Len() > 0
}

// askLink ends the sends that the link vouches for, and has a receipt asked for the rest.
func (c *conn) askLink() {
	if c.confirming.Len() == 0 || c.confirming.At(0).end > c.link.Written || c.link.Corked {
		return
	}
	tells := false
	if c.link.Keeper != nil {
		var atRisk int
		atRisk, tells = c.link.Keeper.AtRisk()
		c.confirm(c.link.Written - min(uint64(atRisk), c.link.Written))
		if c.risky = atRisk > 0 && !tells; c.risky && !c.recheck.Running() {
			c.askLater()
		}
	}
	if n := c.confirming.Len(); tells {
		c.w.Rearm()
	} else if n > 0 {
		c.wanted = max(c.wanted, c.confirming.At(n-1).end)
	}
}

// askLater has the link asked again, since a stopped peer sends no receipt, but its kernel does.
func (c *conn) askLater() {
	if c.onRecheck == nil {
		c.onRecheck = c.Schedule
	}
	c.w.Loop.After(&c.recheck, recheckEvery, c.onRecheck)
}

// isSafe reports whether all that has been written would outlive this process, and has been confirmed.
func (c *conn) isSafe() bool {
	if c.confirming.Len() > 0 {
		return false
	}
	atRisk, _ := c.link.Keeper.AtRisk()
	return atRisk == 0
}

// appendReceipts adds the Ping or the Pong that is due to what is about to be written.
func (c *conn) appendReceipts() {
	if c.wanted > c.pingedAt {
		c.pingedAt = c.wanted
		c.report(wire.Ping)
	} else if c.owesPong && (c.link.Queued() > 0 || !c.w.IsDelayed(&c.task)) {
		c.report(wire.Pong)
	}
}

// writeWithReceipt writes a message that has just been added, and the Ping or the Pong that goes with it.
func (c *conn) writeWithReceipt(flags Flags) {
	if c.credit.Grant(); c.asksReceipt(flags) {
		c.report(wire.Ping)
		c.pingedAt = c.link.End()
	} else {
		c.report(wire.Pong)
	}
	c.link.Flush(false)
}

// report adds a Ping or a Pong, either of which says how much has been read.
func (c *conn) report(kind wire.Kind) {
	c.owesPong, c.reported = false, c.link.Read
	c.w.Undelay(&c.task)
	c.link.Report(kind)
}

// emitReport is report for one that has nothing to go with.
func (c *conn) emitReport(kind wire.Kind) {
	c.report(kind)
	c.Schedule()
}

// pinged handles a Ping. In a conversation the Pong waits for the reply, if a caller is
// polling, so that a round trip takes two packets.
func (c *conn) pinged(read uint64) error {
	if err := c.ponged(read); err != nil {
		return err
	}
	if c.owesPong = true; c.repliesAt != c.traffic.SentMessages {
		c.repliesAt, c.pings = c.traffic.SentMessages, 0
	}
	passes := uint64(replyPasses)
	if c.confirming.Len() > 0 {
		passes = 1 // the messages have crossed, and each side may be waiting for the other's receipt
	}
	if c.pings++; c.repliesAt == 0 || c.pings > chattyPings || c.link.Read-c.reported > pongBytes || !c.w.Delay(&c.task, passes) {
		c.w.Undelay(&c.task)
		c.Schedule()
	}
	return nil
}

// ponged handles the peer's word that it has read n bytes.
func (c *conn) ponged(n uint64) error {
	if n > c.link.Written {
		return errno.Protocol.With("a receipt for more than was sent")
	}
	c.confirm(n)
	c.receiptFor = max(c.receiptFor, n)
	return nil
}

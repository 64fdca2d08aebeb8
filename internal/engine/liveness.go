package engine

import (
	"cmp"
	"fmt"

	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/wire"
)

// pingAfter is the number of silent checks after which the peer is prompted.
const pingAfter = 2

// liveness finds out that a peer is dead. It costs nothing while nothing waits.
type liveness struct {
	timer   loop.Timer
	onTimer func() // check, bound once
	heard   bool
	silent  int
	checked uint64 // the connection's progress at the last check
	logged  bool   // its present stall
	suspect bool   // there has been an unproven sign that the peer is gone
	doubted bool   // an inquiry is to tell whether that is so
}

// watch is called when something starts to wait on the peer.
func (c *conn) watch() {
	if !c.timer.Running() {
		c.startTimer()
	}
}

func (c *conn) startTimer() {
	if c.state != closed {
		if c.onTimer == nil {
			c.onTimer = c.check
		}
		c.w.Loop.After(&c.timer, cmp.Or(c.ep.cfg.PeerTimeout, session.DefaultTimeout)/session.Checks, c.onTimer)
	}
}

func (c *conn) waitedOn() bool {
	return c.state != open || !c.idle() && !c.needsOnlyProcessor() || c.link.Blocked || !c.arriving.Empty() || c.leaving ||
		c.peer.conn == c && c.peer.source.Posted() > 0 || c.superseded || c.suspect || c.isResting() || c.ep.halting || c.ep.cfg.WatchIdle
}

// idle reports whether no transfer that has been agreed on is under way.
func (c *conn) idle() bool {
	return !c.unbegun() && !c.ledger.IsUnconfirmed() && c.waiting.Empty() && c.bulk.Empty() && c.current == nil && c.matched == 0 &&
		c.moving.Empty() && c.cutting.Empty() && c.cut.Empty() && !c.exports.IsRecalling() && !c.link.IsOwed()
}

// needsOnlyProcessor reports whether all that is under way goes on while the peer is stopped.
func (c *conn) needsOnlyProcessor() bool {
	return c.link.Mapper != nil && c.waiting.Empty() && c.bulk.Empty() && c.current == nil && c.matched == 0 && c.asks.Len() == 0 &&
		(c.queued.Empty() || !c.credit.IsSpent())
}

func (c *conn) check() {
	heard, timeout := c.heard, c.ep.cfg.PeerTimeout
	c.heard, c.suspect = false, c.suspect && !heard
	c.logStall()
	switch {
	case !c.waitedOn():
		if c.silent = 0; heard {
			c.startTimer()
		} else {
			c.ledger.Trim()
		}
		return
	case timeout == 0: // it is only for the log
	case c.state == open && heard:
		// On a slow link, the sender's ping may be far behind what we are reading.
		if c.silent = 0; !c.arriving.Empty() && !c.link.Blocked {
			c.ledger.Emit(wire.Pong)
		}
	case c.state != open || !c.link.Lacks(link.Pings):
		if c.silent++; c.silent >= pingAfter && c.state == open {
			c.ledger.Emit(wire.Ping)
		}
	case !c.link.KernelAnswers(timeout):
		// The peer may simply not be making progress.
		c.silent = session.Checks
	}
	if c.silent < session.Checks {
		c.startTimer()
		return
	}
	err := errno.TimedOut.With(fmt.Sprintf("no answer from the peer for %v", timeout))
	if !c.link.IsPaused() {
		c.end(err)
	} else if !c.link.Ended {
		// What it sent before it went is still to be read.
		err = errno.ConnReset.With("the peer has gone")
		c.failSends(err)
		c.ep.release(c, err)
	}
}

// logStall tells, once, of sends that have made no headway between two checks.
func (c *conn) logStall() {
	why, progress := c.stallReason(), c.traffic.SentMessages
	if c.link.Blocked {
		progress = c.link.Written
	}
	stalled := why != "" && c.state == open && progress == c.checked
	if stalled && !c.logged {
		c.ep.cfg.Log.Warn("stalled", "peer", c.name, "reason", why)
	}
	c.checked, c.logged = progress, stalled
}

package session

import (
	"cmp"
	"fmt"

	"github.com/weft-fabric/weft/internal/engine/listen"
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
	silent  int
	checked uint64 // the connection's progress at the last check
	logged  bool   // its present stall
	suspect bool   // there has been an unproven sign that the peer is gone
	doubted bool   // an inquiry is to tell whether that is so
}

// Watch is called when something starts to wait on the peer.
func (c *Conn) Watch() {
	if !c.timer.Running() {
		c.startTimer()
	}
}

// IsWatched reports whether Watch would do nothing.
func (c *Conn) IsWatched() bool { return c.timer.Running() }

func (c *Conn) startTimer() {
	if c.state != closed {
		if c.onTimer == nil {
			c.onTimer = c.check
		}
		c.w.Loop.After(&c.timer, cmp.Or(c.set.cfg.PeerTimeout, listen.DefaultTimeout)/listen.Checks, c.onTimer)
	}
}

func (c *Conn) waitedOn() bool {
	return c.state != open || c.handler.NeedsPeer() || c.Link.Blocked || c.handler.IsReceiving() || c.leaving ||
		c.Peer.conn == c && c.Peer.Source.Posted() > 0 || c.superseded || c.suspect || c.isResting() || c.set.halting || c.set.cfg.WatchIdle
}

func (c *Conn) check() {
	heard, timeout := c.Heard, c.set.cfg.PeerTimeout
	c.Heard, c.suspect = false, c.suspect && !heard
	c.logStall()
	switch {
	case !c.waitedOn():
		if c.silent = 0; heard {
			c.startTimer()
		} else {
			c.Ledger.Trim()
		}
		return
	case timeout == 0: // it is only for the log
	case c.state == open && heard:
		// On a slow link, the sender's ping may be far behind what we are reading.
		if c.silent = 0; c.handler.IsReceiving() && !c.Link.Blocked {
			c.Ledger.Emit(wire.Pong)
		}
	case c.state != open || !c.Link.Lacks(link.Pings):
		if c.silent++; c.silent >= pingAfter && c.state == open {
			c.Ledger.Emit(wire.Ping)
		}
	case !c.Link.KernelAnswers(timeout):
		// The peer may simply not be making progress.
		c.silent = listen.Checks
	}
	if c.silent < listen.Checks {
		c.startTimer()
		return
	}
	err := errno.TimedOut.With(fmt.Sprintf("no answer from the peer for %v", timeout))
	if !c.Link.IsPaused() {
		c.End(err)
	} else if !c.Link.Ended {
		// What it sent before it went is still to be read.
		err = errno.ConnReset.With("the peer has gone")
		c.handler.FailSends(err)
		c.set.release(c, err)
	}
}

// logStall tells, once, of sends that have made no headway between two checks.
func (c *Conn) logStall() {
	why, progress := c.StallReason(), c.Traffic.SentMessages
	if c.Link.Blocked {
		progress = c.Link.Written
	}
	stalled := why != "" && c.state == open && progress == c.checked
	if stalled && !c.logged {
		c.set.cfg.Log.Warn("stalled", "peer", c.name, "reason", why)
	}
	c.checked, c.logged = progress, stalled
}

// StallReason says what keeps traffic on c from moving at present, if anything does.
func (c *Conn) StallReason() string {
	switch {
	case c.seat.IsHeld():
		return "waiting for an idle connection to close"
	case c.state != open:
		return "connecting"
	case c.Link.Blocked:
		return "the link is full: the peer is not reading, or the network is slow"
	case c.Link.IsPaused():
		return "the budget is spent, and the peer's next message has no receive"
	}
	return c.handler.Stall()
}

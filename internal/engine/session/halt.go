package session

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/wire"
)

// An endpoint that drains tells each peer to halt. That fails the messages that it has not begun, and says so
// behind the last that it has. Once all have, every message is either here or has failed at its sender.

// halts is an endpoint's side of that.
type halts struct {
	halting  bool
	unhalted int // connections that may yet bring a message, and so owe a halt
	dryWaits []*progress.Wait
}

// Halt refuses new peers and messages. It returns when none is left to come, or ctx has ended.
func (s *Set) Halt(ctx context.Context) error {
	if !s.halting {
		s.halting = true
		s.services &^= wire.TakesUntagged | wire.TakesTagged
		s.stopListening()
		for c := range s.conns.All {
			if c.owesHalt = !c.Link.Lacks(link.Halts); c.owesHalt {
				s.unhalted++
			}
			if c.state == open {
				c.askHalt()
			}
		}
		s.checkDry()
	}
	if !s.IsDry() && !s.awaitEnd(ctx, &s.dryWaits) {
		return ctx.Err()
	}
	return nil
}

// askHalt is for a connection that is open, or has just become so.
func (c *Conn) askHalt() {
	switch {
	case c.Link.Lacks(link.Halts):
		c.halted()
	case c.owesHalt:
		c.Emit(&wire.Frame{Kind: wire.Halt})
		c.Watch()
	}
}

// halted notes that c brings no more messages.
func (c *Conn) halted() {
	if c.owesHalt {
		c.owesHalt = false
		c.set.unhalted--
		c.set.checkDry()
	}
}

// IsDry reports whether every peer has halted.
func (s *Set) IsDry() bool { return s.halting && s.unhalted == 0 }

// checkDry ends the receives and the waits once no message is left to come.
func (s *Set) checkDry() {
	if s.IsDry() {
		s.owner.Dry()
		s.endWaits(s.dryWaits)
	}
}

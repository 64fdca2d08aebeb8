package engine

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/wire"
)

// An endpoint that drains tells each peer to halt. That fails the messages that it has not begun, and says so
// behind the last that it has. Once all have, every message is either here or has failed at its sender.

// halts is an endpoint's side of that.
type halts struct {
	halting  bool
	unhalted int // connections that may yet bring a message
	dryWaits []*progress.Wait
}

// A halt is a connection's.
type halt struct {
	owesHalt bool // the peer is among the unhalted
	isHalted bool // the peer takes no more messages
}

var (
	errHalted = errno.Shutdown.With("the peer is draining, and takes no more messages")
	errDry    = errno.Shutdown.With("only its receiving, since this endpoint has been drained")
)

// Drain refuses new peers and messages. It returns when none is left to come, or ctx has ended.
func (e *Endpoint) Drain(ctx context.Context) error {
	if err := e.lockOpen(); err != nil {
		return err
	}
	defer e.w.Unlock()
	switch {
	case e.dgram != nil || e.sharedRx != nil:
		return errno.NoSys.With("only an endpoint with connections and receives of its own can be drained")
	case !e.halting:
		e.halting = true
		e.stopListening()
		for c := range e.conns.All {
			if c.owesHalt = !c.link.Lacks(link.Halts); c.owesHalt {
				e.unhalted++
			}
			if c.state == open {
				c.askHalt()
			}
		}
		e.checkDry()
	}
	if !e.isDry() && !e.awaitEnd(ctx, &e.dryWaits) {
		return ctx.Err()
	}
	return nil
}

// askHalt is for a connection that is open, or has just become so.
func (c *conn) askHalt() {
	switch {
	case c.link.Lacks(link.Halts):
		c.halted()
	case c.owesHalt:
		c.emit(&wire.Frame{Kind: wire.Halt})
		c.watch()
	}
}

// haltFrame handles Halt and Halted.
func (c *conn) haltFrame(f *wire.Frame) error {
	switch {
	case f.Kind == wire.Halted && c.owesHalt:
		c.halted()
	case f.Kind == wire.Halted || c.isHalted:
		return errno.Protocol.With("a frame about halting out of turn")
	default:
		c.isHalted, c.takes, c.unqueued = true, c.takes&^request.Kinds, 0
		for o := range c.queued.All {
			c.failSend(o, errHalted)
		}
		c.emit(&wire.Frame{Kind: wire.Halted})
	}
	return nil
}

// halted notes that c brings no more messages.
func (c *conn) halted() {
	if c.owesHalt {
		c.owesHalt = false
		c.ep.unhalted--
		c.ep.checkDry()
	}
}

func (e *Endpoint) isDry() bool { return e.halting && e.unhalted == 0 }

// checkDry ends the receives and the waits once no message is left to come.
func (e *Endpoint) checkDry() {
	if e.isDry() {
		e.rx.Usual = request.Usual{}
		e.withdrawAll(nil, &Failure{Err: errDry})
		e.endWaits(e.dryWaits)
	}
}

package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/errno"
)

// closeLink closes the link of c, which ends with err. No kernel sees to the rest
// of a Drainer's stream, so its endpoint does not close before it is through. Rails must also
// get their end across, which the peer could not tell from their failure.
func (c *conn) closeLink(err error) {
	if !c.hasSent() && c.bond == nil || !errors.Is(err, errno.Shutdown) {
		c.link.Conn.Close()
	} else if c.link.Drain(c.drainEnded) {
		c.ep.draining.Push(&c.inDraining, c)
	}
}

func (c *conn) drainEnded(err error) {
	e := c.ep
	if e.draining.Remove(&c.inDraining); err != nil && c.hasSent() {
		e.lose(c.name, err)
	}
	e.checkDrained()
}

func (e *Endpoint) isDrained() bool { return e.room.Len() == e.standing && e.draining.Empty() }

// checkDrained ends the waits for e to be drained, if it is.
func (e *Endpoint) checkDrained() {
	if e.isDrained() {
		e.endWaits(e.drainers)
	}
}

func (e *Endpoint) endWaits(waits []*progress.Wait) {
	for _, wait := range waits {
		e.w.End(wait)
	}
}

// awaitEnd waits among waits, and reports false if ctx ends first.
func (e *Endpoint) awaitEnd(ctx context.Context, waits *[]*progress.Wait) bool {
	wait := new(progress.Wait)
	*waits = append(*waits, wait)
	defer func() { *waits = slices.DeleteFunc(*waits, func(other *progress.Wait) bool { return other == wait }) }()
	return e.w.Await(ctx, wait)
}

// awaitDrained waits until e has no connection, and reports false if ctx ends first.
func (e *Endpoint) awaitDrained(ctx context.Context) bool {
	for c := range e.conns.All {
		// A provisional connection stays, since the peer may have sent on it already.
		// So does one whose request is out, unless nothing more can be received.
		if c.state == dialing && !c.unbegun() && (e.phase == closing || !c.requested()) {
			c.end(errno.Shutdown)
		}
	}
	return e.isDrained() || e.awaitEnd(ctx, &e.drainers)
}

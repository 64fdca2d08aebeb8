package engine

import (
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/wire"
)

// An access that the target's engine has no part in is left to the device, or made by our own processor.
// Whatever might fail goes through the stream, where it fails alone and with its reason.

// A lane is the way that an access goes.
type lane uint8

const (
	byStream lane = iota
	byDevice
	byProcessor
	notYet // the place of a region has been asked for, or accesses on another lane have to end
)

// lanes keep the order between the stream and the accesses that go around it.
type lanes struct {
	atomics  [notYet]int // under way on each lane
	inOrder  int         // accesses in the stream that the target serves as they arrive, and the processor must not pass
	changing int         // of those, the ones that are not reads

	// unsettled, unless zero, says that the stream has something else that must not be passed, and that
	// nothing will report on. The peer is past that once it answers an op of at least this order.
	unsettled uint64
	settledAt uint64 // the count of our messages when that was last looked at
}

// laneFor returns how the access o can begin at present.
func (c *conn) laneFor(o *op) lane {
	if c.Link.Mapper != nil && o.local().Device == nil {
		return c.processorLane(o)
	}
	way := byStream
	if c.Link.Device != nil && !c.ep.cfg.Ordered && c.mayGoAround(o) {
		way = c.deviceLane(o)
	}
	switch {
	case o.flags&Atomic == 0:
	case way == byDevice && c.atomics[byStream] > 0:
		return byStream // atomics keep their order, which holds only within a lane
	case way == byStream && c.atomics[byDevice] > 0:
		return notYet
	}
	return way
}

// mayGoAround reports false if the access o needs the stream, whatever its regions allow.
func (c *conn) mayGoAround(o *op) bool {
	return o.flags&(RemoteData|request.Services&^c.takes) == 0 && c.isSettled()
}

// isSettled reports whether the peer has seen to all that an access must not pass, but for other accesses under way.
func (c *conn) isSettled() bool {
	if c.hasSentInOrder() {
		c.settledAt, c.unsettled = c.Traffic.SentMessages, max(c.unsettled, c.ep.posts, 1)
	}
	return c.unsettled == 0
}

// hasSentInOrder reports whether there is a new message that accesses must not pass.
func (c *conn) hasSentInOrder() bool {
	return c.ep.cfg.Ordered && c.settledAt != c.Traffic.SentMessages
}

// unsettle is for a send that is being canceled. One that changes a region may yet do so, and not after a later one.
func (c *conn) unsettle(o *op) {
	if o.flags&(Write|Atomic) != 0 && !o.serving && o.begun && o.lane == byStream && o.blocks == nil {
		c.unsettled, c.unqueued = c.ep.posts+1, 0
	}
}

// isLong reports whether the access o, whose first frame has been decided, takes effect at some time after that.
func (c *conn) isLong(o *op) bool {
	return o.blocks != nil || o.offered || o.lane == byProcessor ||
		o.remote.Verb == wire.Read && (o.remote.other.Len > link.CopyLimit || c.Link.Lacks(link.Snapshots))
}

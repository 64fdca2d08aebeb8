package engine

import (
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// A region's key is the engine's. A peer asks what it stands for, and is told the region's
// bounds and rights, and how the link reaches it by itself if it does.

// regionState is what the two ends of a connection know of each other's regions.
type regionState struct {
	places rma.Places // the peer's, if the link is direct
	asks   list.FIFO[question]

	// Ours.
	exports   rma.Exports
	pools     rma.Pools
	exposures rma.Exposures
	inDirect  list.Node[conn]
}

// A question is an Ask that is yet to be answered.
type question struct {
	key    uint64
	op     uint64 // the id of the transfer that wants to know, or zero
	extent int    // which of its list's
}

var errRegionClosed = errno.Canceled.With("the region was closed")

func (c *conn) ask(q question) {
	c.asks.Push(q)
	c.Emit(&wire.Frame{Kind: wire.Ask, ID: q.key})
	c.Watch()
}

// tellPlace answers the peer's Ask.
func (c *conn) tellPlace(key uint64) {
	e, f := c.ep, wire.Frame{Kind: wire.Tell, ID: key}
	if e.cfg.Caps&(RMA|Atomic) != 0 {
		if r := c.w.regions.Find(e.cfg.Regions, key); r != nil {
			if f.Place = r.Describe(RightsOf(e.cfg.Caps)); r.Mem.Len() > 0 && !c.IsLeaving() {
				c.open(r, &f.Place)
			}
		}
	}
	c.Emit(&f)
}

// open lets the link reach r, for what needs nothing else from the engine, such as counting.
func (c *conn) open(r *rma.Region, place *wire.Place) {
	e := c.ep
	switch allowed := RightsOf(e.cfg.Caps &^ e.counted); {
	case c.Link.Mapper != nil:
		c.w.direct.Add(&c.inDirect, c)
		c.exposures.Add(r, c.Link.Mapper, allowed, place)
	case c.Link.Device != nil:
		if !c.exports.Has(r) {
			c.leavePool(r) // so that one pin can do for both
		}
		if err := c.exports.Add(r, c.Link.Device, allowed, place); err != nil {
			c.Traffic.PinFailures++
			e.cfg.Log.Warn("region served by the engine", "peer", c.Name(), "error", err)
		}
	}
}

// leavePool returns once our device uses no pin of r for local buffers.
func (c *conn) leavePool(r *rma.Region) {
	if c.pools.Has(r) {
		c.settleDevice()
		c.pools.Drop(r, c.Link.Device)
	}
}

// placeFrame handles the frames about places.
func (c *conn) placeFrame(f *wire.Frame) error {
	switch {
	case f.Kind == wire.Ask:
		c.tellPlace(f.ID)
	case f.Kind == wire.Tell && c.asks.Len() > 0 && c.asks.At(0).key == f.ID:
		c.told(c.asks.Pop(), &f.Place)
	case f.Kind == wire.Revoke && c.Link.Device != nil:
		if c.places.Forget(f.ID); !c.moving.Empty() {
			c.settleDevice()
		}
		c.Emit(&wire.Frame{Kind: wire.Release, ID: f.ID})
	case f.Kind == wire.Release && c.exports.IsRecalling():
		c.exports.Released(c.Link.Device)
	default:
		return errno.Protocol.With("a frame about a region's place out of turn")
	}
	c.Schedule()
	return nil
}

func (c *conn) told(q question, place *wire.Place) {
	if c.Link.Device != nil && c.Link.Device.Declines() {
		place.Direct = 0
	}
	if place.Served&wire.Exists == 0 {
		c.places.Forget(q.key)
	} else if c.Link.Device != nil || c.Link.Mapper != nil {
		c.places.Remember(q.key, place, c.Link.Mapper)
	}
	if o, _ := c.w.ops.Find(q.op); o != nil && o.blocks != nil {
		o.blocks.check.Learn(q.extent, place)
	}
}

// revoke asks for r's place back.
func (c *conn) revoke(r *rma.Region, done func()) {
	c.exports.Recall(r, done)
	c.Emit(&wire.Frame{Kind: wire.Revoke, ID: r.Key})
	c.Watch()
}

// recallAll is for a connection that is leaving, and so lets the accesses under way finish.
func (c *conn) recallAll() {
	for r := range c.exports.All {
		c.revoke(r, nil)
	}
}

// dropPlaces is for a connection that has ended.
func (c *conn) dropPlaces() {
	c.w.direct.Drop(&c.inDirect)
	c.exports.Close(c.Link.Device)
	c.pools.Close(c.Link.Device)
	c.places, c.exposures = rma.Places{}, nil
}

// Recall implements [rma.Server]. It waits for the peers of devices at most recallFor.
func (w *worker) Recall(r *rma.Region, closed bool) {
	if !w.Retain() { // its last endpoint may be closed meanwhile
		return
	}
	defer w.Release()
	w.Lock()
	defer w.Unlock()
	if closed {
		w.evict(r)
	}
	var (
		wait  progress.Wait
		asked int
	)
	for c := range w.direct.All {
		if c.exposures.Recall(r, c.Link.Mapper, closed); closed {
			c.leavePool(r)
		}
		if c.exports.Has(r) {
			asked++
			c.revoke(r, func() {
				if asked--; asked == 0 {
					w.End(&wait)
				}
			})
		}
	}
	if asked == 0 {
		return
	}
	ctx, cancel := w.Within(recallFor)
	defer cancel()
	if w.Await(ctx, &wait) || closed {
		return
	}
	// The region stays pinned, so only this keeps a peer from writing what nobody counts.
	for c := range w.direct.All {
		if c.exports.Awaits(r) {
			c.End(errno.TimedOut.With("it has not given back the key of a region that now has a counter"))
		}
	}
}

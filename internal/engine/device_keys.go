package engine

import (
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// deviceKeys are what the two ends of a connection on a device know of each other's regions.
type deviceKeys struct {
	places    rma.Places
	asking    bool
	exports   rma.Exports
	inDevices list.Node[conn]
}

var errRegionClosed = errno.Canceled.With("the region was closed")

// tellPlace answers the peer's Ask. The device gets only what needs nothing else
// from the engine, such as counting.
func (c *conn) tellPlace(key uint64) {
	e, f := c.ep, wire.Frame{Kind: wire.Tell, ID: key}
	if r := c.w.regions.Find(e.cfg.Regions, key); r != nil && len(r.Mem) > 0 && !c.leaving {
		var err error
		if f.Place, err = c.exports.Add(r, c.link.Device, RightsOf(e.cfg.Caps&^e.counted)); err != nil {
			c.traffic.PinFailures++
			e.cfg.Log.Warn("region served by the engine", "peer", c.name, "error", err)
		}
	}
	c.emit(&f)
}

// keyFrame handles the frames about places.
func (c *conn) keyFrame(f *wire.Frame) error {
	switch {
	case c.link.Device == nil, f.Kind == wire.Tell && !c.asking, f.Kind == wire.Release && !c.exports.IsRecalling():
		return errno.Protocol.With("a frame about a device's keys out of turn")
	case f.Kind == wire.Ask:
		c.tellPlace(f.ID)
	case f.Kind == wire.Tell:
		if c.asking = false; f.Place.Len > 0 {
			c.places.Remember(f.ID, f.Place)
		}
	case f.Kind == wire.Revoke:
		if delete(c.places, f.ID); !c.moving.Empty() {
			c.settleDevice()
		}
		c.emit(&wire.Frame{Kind: wire.Release, ID: f.ID})
	default:
		c.exports.Released(c.link.Device)
	}
	c.Schedule()
	return nil
}

// revoke asks for r's place back.
func (c *conn) revoke(r *rma.Region, done func()) {
	c.exports.Recall(r, done)
	c.emit(&wire.Frame{Kind: wire.Revoke, ID: r.Key})
	c.watch()
}

// recallAll is for a connection that is leaving, and so lets the accesses under way finish.
func (c *conn) recallAll() {
	for r := range c.exports.All {
		c.revoke(r, nil)
	}
}

// dropKeys is for a connection that has ended.
func (c *conn) dropKeys() {
	c.w.devices.Drop(&c.inDevices)
	c.exports.Close(c.link.Device)
}

// Recall implements [rma.Server]. It waits for the peers at most recallFor.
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
	for c := range w.devices.All {
		if c.exports.Has(r) {
			asked++
			c.revoke(r, func() {
				if asked--; asked == 0 {
					w.End(&wait)
				}
			})
		}
	}
	if asked > 0 {
		ctx, cancel := w.Within(recallFor)
		defer cancel()
		w.Await(ctx, &wait)
	}
}

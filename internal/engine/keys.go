package engine

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A region's key is the engine's. A peer asks for the device's on first use, and
// gives it back when the region or the endpoint closes.

// maxPlaces bounds the regions of one peer whose places are remembered.
const maxPlaces = 4096

// A keyring is what the two ends of a connection know of each other's regions.
type keyring struct {
	places map[uint64]*wire.Place // the peer's, by key; with no rights if its engine serves it
	asking bool

	told    map[uint64]*Region    // ours, whose places the peer has
	recalls list.FIFO[revocation] // those that it has yet to give back
}

// A revocation is a Revoke that is unanswered.
type revocation struct {
	region *Region
	waiter uint64 // an op's id, or zero
}

// has reports whether the peer's device may be using r.
func (k *keyring) has(r *Region) bool {
	for i := range k.recalls.Len() {
		if k.recalls.At(i).region == r {
			return true
		}
	}
	return k.told[r.Key] == r
}

// remember keeps the place of a peer's region. Any other can make way, since it
// can be asked for again.
func (k *keyring) remember(key uint64, p wire.Place) {
	if k.places == nil {
		k.places = map[uint64]*wire.Place{}
	}
	if len(k.places) == maxPlaces {
		for other := range k.places {
			delete(k.places, other)
			break
		}
	}
	k.places[key] = &p
}

// tellPlace answers the peer's Ask. The device gets only what needs nothing else
// from the engine, such as counting.
func (c *conn) tellPlace(key uint64) {
	e, f := c.ep, wire.Frame{Kind: wire.Tell, ID: key}
	defer c.emit(&f)
	r := c.w.region(e.cfg.Regions, key)
	if r == nil || len(r.Mem) == 0 || c.leaving {
		return
	}
	f.Place.Len = len(r.Mem)
	rights := r.DeviceRights()
	if rights&transport.MayWrite != 0 && c.device.Atomics() {
		rights |= transport.MayUpdate
	}
	usable := rights
	if e.cfg.Caps&RemoteRead == 0 || e.counted&RemoteRead != 0 {
		usable &^= transport.MayRead
	}
	if e.cfg.Caps&RemoteWrite == 0 || e.counted&RemoteWrite != 0 || r.counter.Load() != nil {
		usable &^= transport.MayWrite | transport.MayUpdate
	}
	if usable == 0 {
		return
	}
	pin, err := r.pinFor(c, rights)
	if err != nil {
		c.traffic.PinFailures++
		e.cfg.Log.Warn("region served by the engine", "peer", c.name, "error", err)
		return
	}
	f.Place.Addr, f.Place.Key = pin.Place()
	f.Place.Base, f.Place.Rights = r.Base, uint8(usable)
	if c.told == nil {
		c.told = map[uint64]*Region{}
	}
	c.told[key] = r
}

// keyFrame handles the frames about places.
func (c *conn) keyFrame(f *wire.Frame) error {
	switch {
	case c.device == nil, f.Kind == wire.Tell && !c.asking, f.Kind == wire.Release && c.recalls.Len() == 0:
		return errno.Protocol.With("a frame about a device's keys out of turn")
	case f.Kind == wire.Ask:
		c.tellPlace(f.ID)
	case f.Kind == wire.Tell:
		if c.asking = false; f.Place.Len > 0 {
			c.remember(f.ID, f.Place)
		}
	case f.Kind == wire.Revoke:
		if delete(c.places, f.ID); !c.moving.Empty() {
			c.settleDevice()
		}
		c.emit(&wire.Frame{Kind: wire.Release, ID: f.ID})
	default:
		c.released()
	}
	c.touch()
	return nil
}

func (c *conn) released() {
	recall := c.recalls.Pop()
	if !c.has(recall.region) {
		recall.region.leave(c)
	}
	if o, _ := c.w.ops.find(recall.waiter); o != nil {
		if o.parts--; o.parts == 0 {
			o.finish()
		}
	}
}

// revoke asks for r's place back, on behalf of the op with the given id.
func (c *conn) revoke(r *Region, id uint64) {
	delete(c.told, r.Key)
	c.recalls.Push(revocation{r, id})
	c.emit(&wire.Frame{Kind: wire.Revoke, ID: r.Key})
	c.watch()
}

// revokeAll is for a connection that is leaving, and so lets the accesses under way finish.
func (c *conn) revokeAll() {
	for _, r := range c.told {
		c.revoke(r, 0)
	}
}

// dropKeys is for a connection that has ended.
func (c *conn) dropKeys() {
	c.w.devices.Drop(&c.inDevices)
	for _, r := range c.told {
		r.leave(c)
	}
	for c.told = nil; c.recalls.Len() > 0; {
		c.released()
	}
}

// takeBack waits until the peers of w have stopped using r, or have had their time.
// It releases the lock.
func (w *worker) takeBack(r *Region) {
	var o *op
	for c := range w.devices.All {
		if !c.has(r) {
			continue
		}
		if o == nil {
			o = c.ep.newOp(0, 0)
			o.blocking = true
		}
		o.parts++
		c.revoke(r, o.id)
	}
	if o != nil {
		w.users.Add(1) // its last endpoint may be closed meanwhile
		defer w.release()
		ctx, cancel := w.within(recallFor)
		w.await(ctx, o)
		cancel()
		o.free()
	}
	w.unlock()
}

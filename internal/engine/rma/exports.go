package rma

import (
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// Exports are our regions whose places one peer's device has been told. It gives each back
// when the region or the endpoint closes. The zero value has none.
type Exports struct {
	told    map[uint64]*Region
	recalls list.FIFO[recall] // those that it has yet to give back
}

type recall struct {
	region *Region
	done   func()
}

// Add pins r for the peer of device, and adds to its place the way to use what is allowed.
func (x *Exports) Add(r *Region, device transport.Device, allowed transport.Rights, place *wire.Place) error {
	rights := r.Rights
	if rights&transport.MayWrite != 0 && device.Atomics() && !r.Mem.IsDevice() {
		rights |= transport.MayUpdate
	}
	if allowed = r.uncounted(allowed) & rights; allowed == 0 {
		return nil
	}
	pin, err := r.pinFor(user{device: device}, rights)
	if err != nil {
		return err
	}
	if x.told == nil {
		x.told = map[uint64]*Region{}
	}
	x.told[r.Key] = r
	setDirect(place, pin, allowed)
	return nil
}

func setDirect(place *wire.Place, pin transport.Pin, rights transport.Rights) {
	at := pin.Place()
	place.Direct, place.Addr, place.Key, place.Block = uint8(rights), at.Addr, at.Key, at.Block
}

// Has reports whether the peer's device may be using r.
func (x *Exports) Has(r *Region) bool { return x.Awaits(r) || x.told[r.Key] == r }

// Awaits reports whether the peer has yet to answer a recall of r.
func (x *Exports) Awaits(r *Region) bool {
	for i := range x.recalls.Len() {
		if x.recalls.At(i).region == r {
			return true
		}
	}
	return false
}

// All yields the regions that have not been recalled. The loop body may recall them.
func (x *Exports) All(yield func(*Region) bool) {
	for _, r := range x.told {
		if !yield(r) {
			return
		}
	}
}

// Recall notes that the peer is being asked for r back. Done, unless it is nil, is called when it has.
func (x *Exports) Recall(r *Region, done func()) {
	delete(x.told, r.Key)
	x.recalls.Push(recall{r, done})
}

// IsRecalling reports whether an answer is due.
func (x *Exports) IsRecalling() bool { return x.recalls.Len() > 0 }

// Released handles the answer to the oldest recall.
func (x *Exports) Released(device transport.Device) {
	recall := x.recalls.Pop()
	if !x.Has(recall.region) {
		recall.region.leave(user{device: device})
	}
	if recall.done != nil {
		recall.done()
	}
}

// Close is for a connection that has ended.
func (x *Exports) Close(device transport.Device) {
	for _, r := range x.told {
		r.leave(user{device: device})
	}
	for x.told = nil; x.IsRecalling(); {
		x.Released(device)
	}
}

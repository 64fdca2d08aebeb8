package rma

import (
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A region's key is the engine's. A peer asks for the device's on first use, and
// gives it back when the region or the endpoint closes.

// maxPlaces bounds the regions of one peer whose places are remembered.
const maxPlaces = 4096

// Places are what is known of a peer's regions, by key. One that its engine serves has no rights.
type Places map[uint64]*wire.Place

// Remember keeps one. Any other can make way, since it can be asked for again.
func (p *Places) Remember(key uint64, place wire.Place) {
	if *p == nil {
		*p = Places{}
	}
	if len(*p) == maxPlaces {
		for other := range *p {
			delete(*p, other)
			break
		}
	}
	(*p)[key] = &place
}

// Exports are our regions whose places one peer has been told. The zero value has none.
type Exports struct {
	told    map[uint64]*Region
	recalls list.FIFO[recall] // those that it has yet to give back
}

type recall struct {
	region *Region
	done   func()
}

// Add pins r for the peer of device, and returns its place with the rights that may be used.
func (x *Exports) Add(r *Region, device transport.Device, allowed transport.Rights) (wire.Place, error) {
	rights := r.Rights
	if rights&transport.MayWrite != 0 && device.Atomics() {
		rights |= transport.MayUpdate
	}
	if allowed&transport.MayWrite != 0 && r.Counter() == nil {
		allowed |= transport.MayUpdate
	} else {
		allowed &= transport.MayRead
	}
	if allowed &= rights; allowed == 0 {
		return wire.Place{Len: len(r.Mem)}, nil
	}
	pin, err := r.pinFor(device, rights)
	if err != nil {
		return wire.Place{Len: len(r.Mem)}, err
	}
	if x.told == nil {
		x.told = map[uint64]*Region{}
	}
	x.told[r.Key] = r
	at := pin.Place()
	return wire.Place{Addr: at.Addr, Key: uint32(at.Key), Base: r.Base, Len: len(r.Mem), Rights: uint8(allowed)}, nil
}

// Has reports whether the peer's device may be using r.
func (x *Exports) Has(r *Region) bool {
	for i := range x.recalls.Len() {
		if x.recalls.At(i).region == r {
			return true
		}
	}
	return x.told[r.Key] == r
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
		recall.region.leave(device)
	}
	if recall.done != nil {
		recall.done()
	}
}

// Close is for a connection that has ended.
func (x *Exports) Close(device transport.Device) {
	for _, r := range x.told {
		r.leave(device)
	}
	for x.told = nil; x.IsRecalling(); {
		x.Released(device)
	}
}

package rma

import (
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/transport"
)

// minPooled is the length from which a buffer that could be copied is worth looking for.
const minPooled = 256

// Pools are our regions in which one connection's device has found its local buffers, and
// whose pins it uses for those. The zero value has none.
type Pools struct {
	byRegion map[*Region]*pool
	last     *pool
}

type pool struct {
	region *Region
	pin    transport.Pin // nil if none could be had
	fills  bool          // it has MayFill
	tried  bool          // that has been asked for
}

// Pin returns the pin of a region that holds b, or nil. The need is MayFill or nothing.
func (x *Pools) Pin(cache *Cache, table *Table, device transport.Device, b *memory.Run, need transport.Rights) transport.Pin {
	if b.Len() < minPooled && !b.IsDevice() {
		return nil
	}
	if x.last == nil || !x.last.region.Mem.Holds(b) {
		r := table.holding(b)
		if r == nil || cache.Find(table, r.Key) != r { // that has its Close visit us
			return nil
		}
		if x.last = x.byRegion[r]; x.last == nil {
			if x.byRegion == nil {
				x.byRegion = map[*Region]*pool{}
			}
			x.last = &pool{region: r}
			x.byRegion[r] = x.last
			x.last.take(device, need)
		}
	}
	p := x.last
	if need != 0 && !p.tried {
		p.take(device, need)
	}
	if need != 0 && !p.fills {
		return nil
	}
	return p.pin
}

func (p *pool) take(device transport.Device, need transport.Rights) {
	if p.region.Rights&transport.MayWrite != 0 {
		need = transport.MayFill
	}
	p.tried = need != 0
	if pin, err := p.region.pinFor(user{device, true}, need); err == nil {
		p.pin, p.fills = pin, p.tried
	}
}

// Has reports whether the device may be using a pin of r.
func (x *Pools) Has(r *Region) bool { return x.byRegion[r] != nil }

// Drop gives up the pins of r, which the device has let go of.
func (x *Pools) Drop(r *Region, device transport.Device) {
	delete(x.byRegion, r)
	x.last = nil
	r.leave(user{device, true})
}

// Close is for a connection that has ended.
func (x *Pools) Close(device transport.Device) {
	for r := range x.byRegion {
		x.Drop(r, device)
	}
}

package rma

import (
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// Exposures are our regions that one peer's processor reaches. They end without its help.
type Exposures map[*Region]exposure

type exposure struct {
	pin    transport.Pin
	rights transport.Rights
}

// Add exposes r as far as its place says that it is served, and adds to that the way to use what is allowed.
func (x *Exposures) Add(r *Region, mapper transport.Mapper, allowed transport.Rights, place *wire.Place) {
	if allowed = r.uncounted(allowed); allowed == 0 || r.Mem.IsDevice() {
		return
	}
	e, known := (*x)[r]
	if !known {
		if e.pin, e.rights = mapper.Expose(r.Mem.Host, transport.Rights(place.Served&^wire.Exists), r.Allocated); e.pin == nil {
			return
		}
		if *x == nil {
			*x = Exposures{}
		}
		(*x)[r] = e
	}
	setDirect(place, e.pin, e.rights&allowed)
}

// Recall ends the exposure of r if that is closed, and otherwise has the peer ask what is allowed now.
func (x Exposures) Recall(r *Region, mapper transport.Mapper, closed bool) {
	if e, known := x[r]; known && closed {
		e.pin.Unpin()
		delete(x, r)
	} else if known {
		mapper.Outdate(e.pin)
	}
}

package rma

import (
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// maxPlaces bounds the regions of one peer whose places are remembered.
	maxPlaces = 4096
	// Beyond fewPlaces, each new one has some looked at for whether they are still of use.
	fewPlaces, sampled = 64, 2
	askAgainAfter      = 4096
)

// A Place is what is known of one of a peer's regions.
type Place struct {
	wire.Place
	View transport.View // if the link is a Mapper, and there are direct rights
	mem  []byte         // all of the region, if that has been mapped
	uses int            // without direct rights
	seen int            // how many had been remembered when it was last found
}

// IsLive reports whether the link reaches the region, which therefore is as described.
func (p *Place) IsLive() bool { return p.Direct != 0 && (p.View.Guard == nil || p.View.IsCurrent()) }

// IsDue reports whether the place is to be asked for again. One that the link does not reach is so
// now and then, since the owner may only have been short of something.
func (p *Place) IsDue() bool {
	if p.Direct != 0 {
		return !p.IsLive()
	}
	p.uses++
	return p.uses > askAgainAfter
}

// Allows reports whether the link may reach all of s with the given rights.
func (p *Place) Allows(s *wire.Segment, need transport.Rights) bool {
	offset, size := s.Addr-p.Base, uint64(p.Len)
	return need&^transport.Rights(p.Direct) == 0 && offset <= size && uint64(s.Len) <= size-offset
}

// At returns how the link names the byte that segments give an address.
func (p *Place) At(addr uint64) transport.Place {
	return transport.Place{Addr: p.Addr + addr - p.Base, Key: p.Key, Block: p.Block}
}

// Mapped returns n bytes at such an address, or nil unless there are any and they are mapped.
func (p *Place) Mapped(addr uint64, n int) []byte {
	from := addr - p.Base
	if to := from + uint64(n); from < to && to <= uint64(len(p.mem)) && p.View.Mapping.Mem != nil {
		return p.mem[from:to]
	}
	return nil
}

// Places are those of one peer, by key. The zero value has none.
type Places struct {
	byKey   map[uint64]*Place
	last    *Place
	lastKey uint64
	told    int // how many have been remembered
}

// Find returns the place of a key, or nil.
func (x *Places) Find(key uint64) *Place {
	if x.last == nil || x.lastKey != key {
		if x.last, x.lastKey = x.byKey[key], key; x.last != nil {
			x.last.seen = x.told
		}
	}
	return x.last
}

// Remember keeps a place, which mapper reaches unless it is nil. Others can make way, since they can be
// asked for again, but not one of recent use: an access may have it, and be waiting for this one.
func (x *Places) Remember(key uint64, place *wire.Place, mapper transport.Mapper) {
	x.told++
	p := &Place{Place: *place, seen: x.told}
	if mapper != nil && p.Direct != 0 {
		p.View = mapper.View(p.At(p.Base), transport.Rights(p.Direct))
		switch p.mem = p.View.Bytes(p.Len); {
		case p.mem == nil:
			p.Direct, p.Block, p.View.Mapping = p.Direct&uint8(transport.MayRead), 0, nil
		case !p.View.Mapping.Writable:
			p.Direct &= uint8(transport.MayRead)
		}
	}
	if x.byKey == nil {
		x.byKey = map[uint64]*Place{}
	}
	looks := sampled
	for key, other := range x.byKey {
		if looks--; looks < 0 || len(x.byKey) < fewPlaces {
			break
		}
		if (!other.IsLive() || len(x.byKey) >= maxPlaces) && x.told-other.seen > wire.MaxSegments {
			delete(x.byKey, key)
		}
	}
	x.byKey[key], x.last = p, nil
}

// Forget undoes Remember.
func (x *Places) Forget(key uint64) {
	delete(x.byKey, key)
	x.last = nil
}

package av

import (
	"iter"

	"github.com/weft-fabric/weft/internal/loop"
)

// recentAliases is the number of values of the byte that finds one.
const recentAliases = 1 << 8

// Handles lead from the handles of one endpoint to its peers, of type P. A route is for a handle of the
// vector, and an alias for any other. The zero value is empty. It is used under the lock of the endpoint's worker.
type Handles[P any] struct {
	byEntry   []*P
	byContext map[Addr]*P // for handles of a context other than the first
	byAlias   map[Addr]*P
	recent    *[recentAliases]alias[P] // some of those, by their last bits
	departed  departed
}

type alias[P any] struct {
	handle Addr
	peer   *P
}

// Recent returns the peer of a handle if that takes no search, and otherwise p.
func (h *Handles[P]) Recent(addr Addr, p *P) *P {
	if addr-1 < Addr(len(h.byEntry)) {
		p = h.byEntry[addr-1]
	} else if h.recent != nil && h.recent[uint8(addr)].handle == addr {
		p = h.recent[uint8(addr)].peer
	}
	return p
}

// Routed returns the peer of a handle of the vector, or nil.
func (h *Handles[P]) Routed(addr Addr) *P {
	if addr-1 < Addr(len(h.byEntry)) {
		return h.byEntry[addr-1]
	}
	return h.byContext[addr]
}

// Route sets that, or with nil forgets it.
func (h *Handles[P]) Route(addr Addr, p *P) {
	switch {
	case addr.Context() == 0:
		h.byEntry = append(h.byEntry, make([]*P, max(int(addr)-len(h.byEntry), 0))...)
		h.byEntry[addr-1] = p
	case p == nil:
		delete(h.byContext, addr)
	case h.byContext == nil:
		h.byContext = map[Addr]*P{addr: p}
	default:
		h.byContext[addr] = p
	}
}

// RoutesTo yields the handles of the vector that lead to p.
func (h *Handles[P]) RoutesTo(p *P) iter.Seq[Addr] {
	return func(yield func(Addr) bool) {
		for i, other := range h.byEntry {
			if other == p && !yield(Addr(i+1)) {
				return
			}
		}
		for addr, other := range h.byContext {
			if other == p && !yield(addr) {
				return
			}
		}
	}
}

// RoutesOf yields the handle of an entry, and then those of its contexts that have a route.
func (h *Handles[P]) RoutesOf(entry Addr) iter.Seq[Addr] {
	return func(yield func(Addr) bool) {
		if !yield(entry) {
			return
		}
		for addr := range h.byContext {
			if addr.Entry() == entry && !yield(addr) {
				return
			}
		}
	}
}

// Alias has addr lead to p.
func (h *Handles[P]) Alias(addr Addr, p *P) {
	if h.byAlias == nil {
		h.byAlias, h.recent = map[Addr]*P{}, new([recentAliases]alias[P])
	}
	h.byAlias[addr], h.recent[uint8(addr)] = p, alias[P]{addr, p}
}

// Aliased returns the peer that has addr as its alias, or nil.
func (h *Handles[P]) Aliased(addr Addr) *P {
	p := h.byAlias[addr]
	if p != nil {
		h.recent[uint8(addr)] = alias[P]{addr, p}
	}
	return p
}

// Unalias undoes Alias, unless another peer has taken addr over. It remembers p's name for a while.
func (h *Handles[P]) Unalias(l *loop.Loop, addr Addr, p *P, name string) {
	if h.byAlias[addr] == p {
		delete(h.byAlias, addr)
	}
	if recent := &h.recent[uint8(addr)]; recent.peer == p {
		*recent = alias[P]{}
	}
	h.departed.add(l, addr, name)
}

// Departed returns the name that Unalias has remembered for addr.
func (h *Handles[P]) Departed(addr Addr) (name string, known bool) { return h.departed.name(addr) }

// Close calls drop, which may use Unalias, with each peer that has an alias. It leaves h empty.
func (h *Handles[P]) Close(l *loop.Loop, drop func(*P)) {
	for _, p := range h.byAlias {
		drop(p)
	}
	l.Stop(&h.departed.timer)
	*h = Handles[P]{}
}

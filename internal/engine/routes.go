package engine

import "iter"

// routes holds the peers of the address vector's handles, made on first use.
type routes struct {
	byEntry   []*peer
	byContext map[Addr]*peer // for handles of a context other than the first
}

func (r *routes) routeOf(addr Addr) *peer {
	if addr-1 < Addr(len(r.byEntry)) {
		return r.byEntry[addr-1]
	}
	return r.byContext[addr]
}

// route sets the peer of a handle, or with nil forgets it.
func (r *routes) route(addr Addr, p *peer) {
	switch {
	case addr.Context() == 0:
		r.byEntry = append(r.byEntry, make([]*peer, max(int(addr)-len(r.byEntry), 0))...)
		r.byEntry[addr-1] = p
	case p == nil:
		delete(r.byContext, addr)
	case r.byContext == nil:
		r.byContext = map[Addr]*peer{addr: p}
	default:
		r.byContext[addr] = p
	}
}

// routesTo yields the handles that lead to p.
func (r *routes) routesTo(p *peer) iter.Seq[Addr] {
	return func(yield func(Addr) bool) {
		for i, other := range r.byEntry {
			if other == p && !yield(Addr(i+1)) {
				return
			}
		}
		for addr, other := range r.byContext {
			if other == p && !yield(addr) {
				return
			}
		}
	}
}

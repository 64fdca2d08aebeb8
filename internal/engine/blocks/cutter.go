package blocks

import (
	"math"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// aloneFrom is the length from which a run is an access of its own, since only
	// one in a single piece can be copied directly.
	aloneFrom = 32 << 10
	// The longest access of one run, and of several. They are the steps of a transfer's progress.
	maxAlone, maxShared = 4 << 20, 1 << 20
	// maxVisited bounds the time that one access takes to cut.
	maxVisited = 4096
	maxExtent  = math.MaxInt / 2
)

// A Cutter goes through a selection. The zero value is at the start.
type Cutter struct {
	next    int
	held    run // comes before that block
	holding bool
}

// Done reports whether nothing of s is left.
func (c *Cutter) Done(s *Selection) bool { return !c.holding && c.next >= s.Len() }

// Cut adds the next blocks to the access a, which is empty, and their buffers to local. Neighbours
// merge, and there are at most so many pieces. Beyond [wire.MaxSegments] those are blocks of the access.
func (c *Cutter) Cut(s *Selection, a *wire.Access, local *buffer.Vector, maxPieces int) error {
	pieces, r, count := 0, &c.held, s.Len()
	for limit := min(c.next+maxVisited, count); pieces < maxPieces && (c.holding || c.next < limit); pieces++ {
		if !c.holding {
			if !s.at(c.next, r) {
				return s.fault(c.next)
			}
			c.holding = true
			var after run
			for c.next++; c.next < limit && r.Len() < maxAlone && s.at(c.next, &after) && r.absorb(&after); {
				c.next++
			}
		}
		if r.Len() >= aloneFrom && !r.IsDevice() || r.Len() >= maxAlone || r.addr > math.MaxUint64-maxAlone {
			if pieces == 0 {
				c.cutAlone(a, local)
			}
			break
		}
		if local.Len+r.Len() > r.maxShared() || !r.join(a) {
			break
		}
		local.AddRun(&r.Run)
		c.holding = false
	}
	if 0 < pieces && pieces <= wire.MaxSegments {
		var segments [wire.MaxSegments]wire.Segment
		for i := range pieces {
			segment, addr, n := a.Piece(i)
			segments[i] = wire.Segment{Key: a.Segments[segment].Key, Addr: addr, Len: n}
		}
		a.Segments, a.Count, a.Blocks = segments, pieces, a.Blocks[:0]
	}
	return nil
}

// maxShared returns the longest access that r may share. A device copies many pieces as one, and pays for each access.
func (r *run) maxShared() int {
	if r.IsDevice() {
		return maxAlone
	}
	return maxShared
}

func (c *Cutter) cutAlone(a *wire.Access, local *buffer.Vector) {
	r := &c.held
	n := min(r.Len(), maxAlone)
	a.Segments[0], a.Count = wire.Segment{Key: r.key, Addr: r.addr, Len: n}, 1
	first := r.Slice(0, n)
	local.AddRun(&first)
	r.Run, r.addr = r.Slice(n, r.Len()), r.addr+uint64(n)
	c.holding = r.Len() > 0
}

// absorb makes next a part of r, if it follows that on both sides.
func (r *run) absorb(next *run) bool {
	return next.addr == r.addr+uint64(r.Len()) && next.key == r.key && r.Extend(&next.Run)
}

// join makes r a block of a, whose segments grow to hold their blocks. It reports false if it takes another access.
func (r *run) join(a *wire.Access) bool {
	i := 0
	for i < a.Count && a.Segments[i].Key != r.key {
		i++
	}
	if i == wire.MaxSegments {
		return false
	}
	s := &a.Segments[i]
	if i == a.Count {
		*s = wire.Segment{Key: r.key, Addr: r.addr}
		a.Count++
	}
	from, to := min(s.Addr, r.addr), max(s.Addr+uint64(s.Len), r.addr+uint64(r.Len()))
	if to-from >= maxExtent {
		return false
	}
	s.Addr, s.Len = from, int(to-from)
	a.AddBlock(i, r.addr, r.Len())
	return true
}

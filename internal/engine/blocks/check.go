package blocks

import (
	"fmt"
	"slices"

	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// maxAsks bounds the places that one check waits for at a time.
	maxAsks = 256
	// scanStep is how many blocks one step looks at.
	scanStep = 4096
)

// A Check looks for a bad block, a little at a time. First it learns the place of each extent.
type Check struct {
	places      []wire.Place // empty once they are known to hold all blocks
	asked, told int
	scanned     int
}

// Start begins to check s. If the peer cannot be asked, its regions are taken to hold the blocks.
func (c *Check) Start(s *Selection, mayAsk bool) {
	if *c = (Check{places: c.places[:0]}); mayAsk && s.List != nil {
		c.places = slices.Grow(c.places, len(s.List.Extents))[:len(s.List.Extents)]
	}
}

// Wants returns an extent whose place Learn is to be given, if there is one to ask for now.
func (c *Check) Wants() (extent int, ok bool) {
	if c.asked >= len(c.places) || c.asked-c.told == maxAsks {
		return 0, false
	}
	c.asked++
	return c.asked - 1, true
}

// Learn takes the place of an extent.
func (c *Check) Learn(extent int, place *wire.Place) {
	c.places[extent] = *place
	c.told++
}

// IsWaiting reports whether a place is yet to be learned.
func (c *Check) IsWaiting() bool { return c.told < len(c.places) }

// Step goes on once no place is waited for. It reports whether the check is over, and returns the error of the first bad block.
func (c *Check) Step(s *Selection, need transport.Rights) (over bool, err error) {
	if c.scanned == 0 && c.fits(s.List, need) {
		if c.places = c.places[:0]; s.isWhole() {
			return true, nil
		}
	}
	var r run
	for end := min(c.scanned+scanStep, s.Len()); c.scanned < end; c.scanned++ {
		if !s.at(c.scanned, &r) {
			return true, s.fault(c.scanned)
		}
		if len(c.places) == 0 {
			continue
		}
		place := &c.places[s.List.extentOf(r.key)]
		if code := rma.Check(place, r.addr, r.Len(), need); code == errno.Fault {
			return true, &Error{c.scanned, code.With(fmt.Sprintf("%d bytes at offset %d of a region of %d", r.Len(), int64(r.addr-place.Base), place.Len))}
		} else if code != 0 {
			return true, &Error{c.scanned, code.With(fmt.Sprintf("region %x", r.key))}
		}
	}
	return c.scanned == s.Len(), nil
}

// fits reports whether each extent of l is within what its place allows.
func (c *Check) fits(l *List, need transport.Rights) bool {
	for i := range c.places {
		if x := &l.Extents[i]; x.To-x.From >= maxExtent || x.To+1 == 0 || rma.Check(&c.places[i], x.From, int(x.To-x.From), need) != 0 {
			return false
		}
	}
	return true
}

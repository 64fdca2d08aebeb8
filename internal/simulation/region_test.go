package simulation

import (
	"encoding/binary"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/rma"
)

const sumSize = 8

// A region starts with a sum that atomics add to. Each read or write gets a
// span of its own after that, so its effect can be told from all others.
type region struct {
	rma.Region
	process   *process
	used      int
	accesses  []*op
	confirmed uint64 // the addends of the atomics that have succeeded
	closed    bool
	lastSum   uint64 // when it closed
}

func (r *region) sum() uint64 {
	if r.closed {
		return r.lastSum
	}
	return binary.NativeEndian.Uint64(r.Mem.Host)
}

// regionFor returns an open region of p that has room for one more access.
func (s *schedule) regionFor(p *process, size int) *region {
	if r := p.region; r != nil && !r.closed && r.used+size <= len(r.Mem.Host) && len(r.accesses) < 32 {
		return r
	}
	const both = engine.RemoteRead | engine.RemoteWrite
	r := &region{process: p, used: sumSize}
	p.region, s.regions = r, append(s.regions, r)
	r.Mem.Host, r.Key = s.mem.get(sumSize+2*s.largest), uint64(len(s.regions))
	if r.Rights = engine.RightsOf(both); s.chance(10) {
		r.Rights = engine.RightsOf(oneOf(s, engine.RemoteRead, engine.RemoteWrite))
	}
	clear(r.Mem.Host[:sumSize])
	must(p.table.Add(&r.Region, true))
	return r
}

func (s *schedule) closeRegion(e *endpoint) {
	if r := e.process.region; r != nil && !r.closed {
		s.note("%v closes region %d", e, r.Key)
		r.close()
	}
}

func (r *region) close() {
	if r.closed {
		return
	}
	must(r.Close())
	for _, o := range r.accesses {
		o.checkEffect()
	}
	r.lastSum, r.closed = r.sum(), true
	fill(r.Mem.Host[:r.used], reclaimed)
}

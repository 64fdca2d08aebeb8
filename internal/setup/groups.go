package setup

import (
	"sync"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/transport"
)

// Groups has endpoints share a worker if they have the same transport.
// The zero value is ready, and safe for concurrent use.
type Groups struct {
	mu  sync.Mutex
	all map[*transport.Opener]*engine.Group
}

func (g *Groups) of(opener *transport.Opener) *engine.Group {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.all == nil {
		g.all = map[*transport.Opener]*engine.Group{}
	}
	if g.all[opener] == nil {
		g.all[opener] = new(engine.Group)
	}
	return g.all[opener]
}

package engine

import (
	"sync"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/slab"
)

// A worker is a [progress.Worker], and what its endpoints share under its lock.
type worker struct {
	progress.Worker
	ops      slab.Slab[op]
	messages slab.Slab[inbound]

	regions rma.Cache
	direct  list.List[conn] // those whose link may reach a region
	serving list.List[op]   // the accesses of peers
	mapped  buffer.Vector   // scratch
	stager  memory.Stager
}

// newWorker returns a running worker with one user. It needs no lock.
func newWorker(cfg *Config) (*worker, error) {
	w := new(worker)
	w.regions.Server = w
	return w, w.Start(w, cfg.Open, cfg.Driver)
}

// Stopped implements [progress.Owner].
func (w *worker) Stopped() {
	w.regions.Clear()
	w.stager.Close()
}

// A Group is a worker that endpoints share though they have no queue in common. The zero
// value has none yet. They must all be of one provider.
type Group struct {
	mu sync.Mutex
	w  *worker // may have stopped
}

// join returns the group's worker, with one more user. It needs no lock.
func (g *Group) join(cfg *Config) (w *worker, err error) {
	if g == nil {
		return newWorker(cfg)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.w != nil && g.w.Retain() {
		return g.w, nil
	}
	if w, err = newWorker(cfg); err == nil {
		g.w = w
	}
	return w, err
}

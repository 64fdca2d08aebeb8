package weft

import (
	"sync"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/transport"
)

// A Worker lets endpoints that have no queue in common share what makes their progress: one lock,
// one goroutine, and the descriptors that it waits on. Whoever polls or waits for one of
// them then works for all. That suits many endpoints that are each lightly used.
//
// The zero value is ready for [Config.Worker]. It holds nothing while none of its endpoints
// and their queues is open.
type Worker struct {
	mu     sync.Mutex
	groups map[*transport.Opener]*engine.Group
}

func (w *Worker) groupOf(p *transport.Opener) *engine.Group {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.groups == nil {
		w.groups = map[*transport.Opener]*engine.Group{}
	}
	if w.groups[p] == nil {
		w.groups[p] = new(engine.Group)
	}
	return w.groups[p]
}

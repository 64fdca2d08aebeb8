package complete

import "github.com/weft-fabric/weft/internal/engine/progress"

// Feeds are the counters that one worker counts for without a binding. Each is fed from its
// first use until it is closed, since a wait that has begun learns of no further worker.
type Feeds struct {
	all     map[*Counter]struct{}
	pruneAt int
}

// Add has w feed c, unless it does.
func (f *Feeds) Add(c *Counter, w *progress.Worker) {
	if _, fed := f.all[c]; fed {
		return
	}
	if len(f.all) >= f.pruneAt {
		open := map[*Counter]struct{}{}
		for old := range f.all {
			if old.Err() == nil {
				open[old] = struct{}{}
			} else {
				old.Feed(w, -1)
			}
		}
		f.all, f.pruneAt = open, 2*len(open)+16
	}
	f.all[c] = struct{}{}
	c.Feed(w, 1)
}

// Close undoes every Add.
func (f *Feeds) Close(w *progress.Worker) {
	for c := range f.all {
		c.Feed(w, -1)
	}
	*f = Feeds{}
}

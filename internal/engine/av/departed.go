package av

import (
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/loop"
)

const (
	// So many handles are always remembered, and a crowd leaves no more behind.
	minDeparted = 256
	// So many are for at least keepDeparted.
	maxDeparted  = 1 << 14
	keepDeparted = 3 * time.Second
)

// departed holds the names of handles that are no longer in use, since handlers may still be at their messages.
type departed struct {
	all   []departure // the oldest first
	fresh int         // how many have been added since the timer was set
	timer loop.Timer
}

type departure struct {
	handle Addr
	name   string
}

func (d *departed) add(l *loop.Loop, handle Addr, name string) {
	if len(d.all) == 2*maxDeparted {
		d.keep(maxDeparted)
	}
	d.all = append(d.all, departure{handle, name})
	if d.fresh++; !d.timer.Running() {
		d.age(l)
	}
}

func (d *departed) age(l *loop.Loop) {
	if d.fresh = 0; len(d.all) > 2*minDeparted {
		l.After(&d.timer, keepDeparted, func() {
			d.keep(max(d.fresh, minDeparted))
			d.age(l)
		})
	}
}

// keep forgets all but the last n.
func (d *departed) keep(n int) { d.all = slices.Clone(d.all[max(len(d.all)-n, 0):]) }

func (d *departed) name(handle Addr) (name string, known bool) {
	for _, last := range slices.Backward(d.all) {
		if last.handle == handle {
			return last.name, true
		}
	}
	return "", false
}

package sim

import (
	"time"

	"github.com/weft-fabric/weft/internal/transport"
)

// A Network says how connections behave. With the trait Durable they are like
// shared memory, and lend. Otherwise they are like TCP: closing one that the peer
// still writes to resets it, and destroys what is on its way.
type Network struct {
	Traits   transport.Traits
	Capacity int           // bytes under way in one direction
	Delay    time.Duration // the most that they take
	Room     int           // the most that Reserve returns; zero for nothing

	// Chances, in percent.
	Split      int // that a read takes only part of what has arrived
	ShortWrite int // that a write takes less than there is room for
	Decline    int // that an export or a transfer is declined
}

func (w *World) arrival() time.Duration { return w.now + w.upTo(w.Net.Delay) }

// part returns a number from 1 to n, which is often small enough to cut a header.
func (w *World) part(n int) int {
	if w.chance(50) {
		n = min(n, 24)
	}
	return 1 + w.Rand.IntN(n)
}

// Quiesce sleeps until nothing is on its way and nothing has moved for d.
func (w *World) Quiesce(d time.Duration) {
	for moved := -1; moved != w.moved || w.inFlight(); {
		moved = w.moved
		w.Sleep(d)
	}
}

func (w *World) inFlight() bool {
	for _, c := range w.conns {
		if c.t != nil && c.due() != never {
			return true
		}
	}
	return false
}

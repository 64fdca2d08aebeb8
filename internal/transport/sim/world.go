// Package sim is a transport in memory, with a clock and a scheduler of its own,
// for tests of the engine. Everything that happens in a World follows from its
// seed and from what its caller does.
//
// The caller and the world's tasks run one at a time, and take turns only where
// they wait. Nothing here may be used from another goroutine.
package sim

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"
)

const (
	// never is the time of what is not due.
	never = time.Duration(math.MaxInt64)
	// maxSteps is far more turns and polls than any world needs.
	maxSteps = 2_000_000
)

// A World is a network, its processes and their time. It panics if it is
// misused, or if its tasks deadlock, spin or oversleep.
type World struct {
	Rand *rand.Rand
	Net  Network

	now     time.Duration
	tasks   []*task
	running *task // nil while the caller runs
	ready   []*task
	steps   int

	listeners  map[string]*listener
	conns      []*conn       // every end that there has been
	transports int           // that are open
	moved      int           // counts reads, writes and dials
	calm       time.Duration // when the last fault ends
	era        int           // calls of Heal

	rails [4]railFault
	ports int // that have been given out
}

// A task is a coroutine.
type task struct {
	process *Process
	due     func() time.Duration // when it can go on, as things stand
	resume  func() (struct{}, bool)
	suspend func(struct{}) bool
}

// New returns an empty world, whose Net is yet to be described.
func New(seed uint64) *World {
	return &World{Rand: rand.New(rand.NewPCG(seed, 0)), listeners: map[string]*listener{}}
}

// Now returns the age of the world.
func (w *World) Now() time.Duration { return w.now }

// Sleep lets the others run for d.
func (w *World) Sleep(d time.Duration) {
	until := w.now + d
	w.wait(func() time.Duration { return until })
}

// Await lets the others run until ready reports true.
func (w *World) Await(ready func() bool) {
	w.wait(func() time.Duration {
		if ready() {
			return 0
		}
		return never
	})
}

func (w *World) start(p *Process, f func()) {
	t := &task{process: p, due: func() time.Duration { return 0 }}
	t.resume, _ = iter.Pull(func(suspend func(struct{}) bool) {
		defer func() {
			// The panic moves to the caller's stack, which would hide where it began.
			if cause := recover(); cause != nil {
				panic(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
			}
		}()
		t.suspend = suspend
		growStack(0)
		f()
	})
	w.tasks = append(w.tasks, t)
}

// growStack takes at once the stack that a task will need. Growing it by steps,
// deep inside the engine, would be a tenth of all the work.
//
//go:noinline
func growStack(i int) byte {
	var room [5 << 10]byte
	return room[i]
}

func (w *World) wait(due func() time.Duration) {
	if t := w.running; t != nil {
		t.due = due
		t.suspend(struct{}{})
		return
	}
	for t := w.pick(due); t != nil; t = w.pick(due) {
		w.running = t
		if _, more := t.resume(); !more {
			w.tasks = slices.DeleteFunc(w.tasks, func(other *task) bool { return other == t })
		}
		w.running = nil
	}
}

// pick returns one of the tasks that can go on, or nil for the caller. If none
// can, it moves the clock to when one does.
func (w *World) pick(callerDue func() time.Duration) *task {
	w.step()
	w.now += 1 + w.upTo(time.Microsecond)
	first := max(callerDue(), w.now)
	w.ready = append(w.ready[:0], nil)
	for _, t := range w.tasks {
		due := max(t.due(), t.process.stoppedUntil, w.now)
		if due < first {
			first, w.ready = due, w.ready[:0]
		}
		if due == first {
			w.ready = append(w.ready, t)
		}
	}
	if first == never {
		panic("sim: everything waits for ever")
	}
	w.now = first
	return w.ready[w.Rand.IntN(len(w.ready))]
}

func (w *World) step() {
	if w.steps++; w.steps > maxSteps {
		panic("sim: something never comes to rest")
	}
}

func (w *World) upTo(d time.Duration) time.Duration {
	return time.Duration(w.Rand.Int64N(int64(d) + 1))
}

func (w *World) chance(percent int) bool { return percent > 0 && w.Rand.IntN(100) < percent }

// Leaks describes what is still open or running, and is empty if nothing is.
func (w *World) Leaks() string {
	conns := 0
	for _, c := range w.conns {
		if !c.closed || slices.ContainsFunc(c.room, func(b byte) bool { return b != 0 }) {
			conns++
		}
	}
	if conns+len(w.listeners)+w.transports+len(w.tasks) == 0 {
		return ""
	}
	return fmt.Sprintf("%d connections, %d listeners, %d transports and %d tasks", conns, len(w.listeners), w.transports, len(w.tasks))
}

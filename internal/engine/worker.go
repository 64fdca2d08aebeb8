package engine

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft/internal/biased"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A worker is the unit of progress: one lock, one loop, one transport and one
// background goroutine. It is in one of two modes.
//
// Watched: the goroutine sleeps on the loop. Whoever lets go of the lock leaves
// the transport armed, so that any work wakes it.
//
// Dozing: callers poll so often that arming would only cost system calls. The
// goroutine merely checks every dozeTick that they still do. A caller that
// parks ends this mode at once.
type worker struct {
	mu     biased.Mutex // a spinner gives way to whoever wants it
	dozing atomic.Bool  // changes under mu
	tick   atomic.Bool  // set by the dozing goroutine, and cleared by progress
	users  atomic.Int32 // endpoints and queues
	exited chan struct{}

	// The rest is guarded by mu.
	loop      *loop.Loop
	transport transport.Transport
	costly    bool // some connection has that trait
	stopped   bool

	passes  uint64
	dirty   list.List[conn] // to be served before mu is released
	held    list.List[conn] // have sends that wait for the next pass
	backlog list.List[conn] // have more to do than one pass should
	habit   habit

	owing      list.List[conn] // have a Pong that waits for a reply; only while dozing
	owingUntil uint64          // a pass

	armed    bool
	alarmAt  time.Time // no earlier than the alarm that is set; zero for none
	sleepers int       // parked callers and armed queues
	streak   int       // calls that made progress since one last parked
	neighbor
	spinner

	regions map[uint64]*Region // those that have been used, by key
	devices list.List[conn]    // those whose link is one
	serving list.List[op]      // the accesses of peers
	served  bool               // one has arrived since the goroutine last looked

	ops      slab[op]
	messages slab[inbound]
	head     [wire.MaxHeader]byte // for a header on its way out
	nextStep Step
}

// newWorker returns a running worker with one user. It needs no lock.
func newWorker(cfg *Config) (*worker, error) {
	l, err := loop.New(cfg.Driver)
	if err != nil {
		return nil, err
	}
	w := &worker{loop: l, transport: cfg.Open(l), exited: make(chan struct{})}
	w.users.Store(1)
	if cfg.Driver != nil {
		w.waits.skip = math.MaxInt // nobody else could run meanwhile
	}
	l.Go(w.serve)
	return w, nil
}

// release drops one user, and stops w after the last. The lock must not be held.
func (w *worker) release() {
	if w.users.Add(-1) > 0 {
		return
	}
	w.lock()
	w.stopped = true
	w.forgetRegions()
	w.dozing.Store(false)
	w.loop.SetAlarm(w.loop.Now())
	w.mu.Unlock()
	w.loop.BeforeReceive(w.exited, nil)
	<-w.exited
	w.transport.Close()
	w.loop.Close()
}

func (w *worker) lock() { w.mu.Lock() }

// unlock releases the lock, once someone is sure to see to what is left to do.
func (w *worker) unlock() {
	if w.isLeftOver() {
		w.handOver()
	}
	w.mu.Unlock()
}

// isLeftOver reports false if the next poll is sure to come, and can do all that there is.
func (w *worker) isLeftOver() bool { return !w.dirty.Empty() || w.sleepers > 0 || !w.dozing.Load() }

// progress makes one pass over all sources of work and reports whether any had some.
func (w *worker) progress() bool {
	w.passes++
	if w.isHolding() {
		w.releaseHeld()
	}
	if !w.owing.Empty() && w.passes >= w.owingUntil {
		w.releasePongs()
	}
	busy := w.transport.Poll()
	if w.tick.Load() {
		w.tick.Store(false)
		w.tickedAt = w.loop.Clock()
		busy = w.sweep() || busy
	}
	for !w.backlog.Empty() {
		w.backlog.Pop().touch()
		busy = true
	}
	if !w.dirty.Empty() {
		w.flush()
	}
	if busy {
		w.armed, w.vainPolls = false, 0
	}
	return busy
}

// sweep does the rare work that the transport's Poll may put off.
func (w *worker) sweep() bool {
	w.loop.Tick()
	busy := w.loop.Poll()
	w.loop.RunTimers()
	return busy
}

// poke makes a thorough pass on behalf of an event queue. The lock must not be held.
func (w *worker) poke() {
	w.lock()
	defer w.unlock()
	if !w.stopped {
		w.tick.Store(true)
		w.progress()
	}
}

func (w *worker) flush() {
	for !w.dirty.Empty() {
		w.dirty.Pop().serve()
	}
}

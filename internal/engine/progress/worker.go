// Package progress decides who moves data, and when: a caller that polls or waits does
// it itself, and a background goroutine takes over when there is none.
package progress

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft/internal/biased"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
)

// A Worker is the unit of progress: one lock, one loop, one transport and one
// background goroutine. Its methods expect the lock to be held unless they say otherwise.
// It is in one of two modes.
//
// Armed: the goroutine sleeps on the loop. Whoever lets go of the lock leaves
// the transport armed, so that any work wakes it.
//
// Polled: callers poll so often that arming would only cost system calls. The
// goroutine merely checks every tickEvery that they still do. A caller that
// parks ends this mode at once. Only callers that wait, and so would park in their
// turn, bring it back while it sleeps.
type Worker struct {
	mu     biased.Mutex // a spinner gives way to whoever wants it
	polled atomic.Bool  // changes under mu
	tick   atomic.Bool  // asks the next pass to be thorough, which clears it
	users  atomic.Int32
	exited chan struct{}

	Loop      *loop.Loop
	Transport transport.Transport
	Owner     Owner // or nil

	// The rest is guarded by mu.
	costly   bool // some connection has that trait
	calm     bool // Unlock has found nothing to hand over, and nothing has changed that
	stopped  bool
	passes   uint64
	unpassed int // what callers have done by themselves since one of them made a pass

	dirty      list.List[Task] // to be served before mu is released
	held       list.List[Task] // have sends that wait for the next pass
	backlog    list.List[Task] // have more to do than one pass should
	delayed    list.List[Task] // wait a few passes; only while polled
	delayUntil uint64          // a pass
	bursts     bursts

	armed      bool
	wokenAt    uint64    // the pass after which the goroutine was last woken, plus one
	alarmAt    time.Time // no earlier than the alarm that is set; zero for none
	sleepers   int       // parked callers and armed queues
	justParked bool      // one of those has since polled mode began
	streak     int       // calls that made progress since one last parked
	lapses     int       // times that polled mode has run out beside a sleeper
	expecting  bool      // the background goroutine is to spin before it sleeps
	fairness
	spinner
}

// An Owner keeps further state under a worker's lock.
type Owner interface {
	// Stopped is called, under the lock, when the last user has gone.
	Stopped()
}

// Start makes w, which is new, run with one user. It needs no lock.
func (w *Worker) Start(owner Owner, open transport.Opener, driver loop.Driver) (err error) {
	if w.Loop, err = loop.New(driver); err != nil {
		return err
	}
	w.Owner, w.Transport, w.exited = owner, open(w.Loop), make(chan struct{})
	w.users.Store(1)
	if driver != nil {
		w.waits.skip = math.MaxInt // nobody else could run meanwhile
	}
	if w.Loop.HasOneThread() {
		biased.Prepare()
	}
	w.Loop.Go(w.serve)
	return nil
}

// Retain adds a user, unless the last has gone. It needs no lock.
func (w *Worker) Retain() bool {
	for n := w.users.Load(); n > 0; n = w.users.Load() {
		if w.users.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

// Release drops one user, and stops w after the last. The lock must not be held.
func (w *Worker) Release() {
	if w.users.Add(-1) > 0 {
		return
	}
	w.Lock()
	if w.stopped, w.calm = true, false; w.Owner != nil {
		w.Owner.Stopped()
	}
	w.polled.Store(false)
	w.Loop.SetAlarm(w.Loop.Now())
	w.mu.Unlock()
	w.Loop.BeforeReceive(w.exited, nil)
	<-w.exited
	w.Transport.Close()
	w.Loop.Close()
}

// Lock takes the lock.
func (w *Worker) Lock() { w.mu.Lock() }

// Unlock releases the lock, once someone is sure to see to what is left to do.
func (w *Worker) Unlock() {
	if !w.dirty.Empty() || w.justParked || !w.polled.Load() {
		w.handOver()
	} else {
		w.calm = true
	}
	w.mu.Unlock()
}

// UnlockAfter is Unlock for a caller that has moved n bytes by itself, and needed no progress. One
// that does nothing else would keep the thread from making any, and not learn that its peer has died.
func (w *Worker) UnlockAfter(n int) {
	const callCost, passAfter = 1 << 10, 8 << 20
	if w.unpassed += n + callCost; w.unpassed < passAfter && w.dirty.Empty() {
		if w.mu.IsFavored() {
			w.mu.Leave()
		} else {
			w.mu.Unlock()
		}
		return
	}
	w.unpassed = 0
	w.tick.Store(true)
	w.CatchUp()
	w.Unlock()
}

// Enter tries Lock by code that is inlined, for the goroutine self. A call costs a tenth of a send.
func (w *Worker) Enter(self uintptr) bool { return w.mu.Enter(self) }

// MayLeave reports whether Leave can stand in for Unlock.
func (w *Worker) MayLeave() bool { return w.calm && w.mu.IsFavored() }

// Leave is inlined too.
func (w *Worker) Leave() { w.mu.Leave() }

// Post has f run under the lock in the next pass. It needs no lock, and reports false if w has stopped.
func (w *Worker) Post(f func()) bool {
	defer w.tick.Store(true)
	return w.Loop.Post(f)
}

// NoteCostly says that arrivals on some connection make the loop ready even while callers poll.
func (w *Worker) NoteCostly() { w.costly = true }

// Rearm says that the transport has been given work outside a pass, which its arming does not cover.
func (w *Worker) Rearm() { w.armed = false }

// Skip stands in for the pass of a caller that has results left from an earlier one, so
// that reaping them one by one costs no system calls. No send may be held.
func (w *Worker) Skip() { w.passes++ }

// Attend is for a caller that is about to poll, and reports whether it is to make a pass.
func (w *Worker) Attend() bool {
	if w.stopped {
		return false
	}
	if w.sleepers == 0 {
		w.attend() // one that polls now and then must not keep a sleeper waiting
	}
	return true
}

// Served is for a caller that has come to wait for a message, and found one. It is as likely to come again.
func (w *Worker) Served() {
	if !w.stopped && !w.spinning {
		w.attend()
	}
}

// IsPolled reports whether callers poll so often that they need no Attend.
func (w *Worker) IsPolled() bool { return w.polled.Load() }

// Poke makes a thorough pass. The lock must not be held.
func (w *Worker) Poke() {
	w.Lock()
	defer w.Unlock()
	w.tick.Store(true)
	w.CatchUp()
}

// CatchUp makes a pass if something has been posted.
func (w *Worker) CatchUp() {
	if w.tick.Load() && !w.stopped {
		w.Pass()
	}
}

// Pass looks at the sources of work and reports whether any had some, in which case more may be left.
func (w *Worker) Pass() bool {
	if w.passes++; w.IsHolding() || !w.delayed.Empty() {
		w.releaseDue()
	}
	busy := w.Transport.Poll()
	if w.tick.Load() || !w.backlog.Empty() || !w.dirty.Empty() {
		busy = w.finishPass() || busy
	}
	if busy {
		w.armed, w.idlePolls = false, 0
	}
	return busy
}

func (w *Worker) releaseDue() {
	if w.ReleaseHeld(); w.passes >= w.delayUntil {
		w.releaseDelayed()
	}
}

func (w *Worker) finishPass() (busy bool) {
	if w.tick.Load() {
		w.tick.Store(false)
		w.tickedAt = w.Loop.Clock()
		busy = w.sweep()
	}
	for !w.backlog.Empty() {
		w.Schedule(w.backlog.Pop())
		busy = true
	}
	w.flush()
	return busy
}

// sweep does the rare work that the transport's Poll may put off.
func (w *Worker) sweep() bool {
	w.Loop.Tick()
	busy := w.Loop.Poll()
	w.Loop.RunTimers()
	return busy
}

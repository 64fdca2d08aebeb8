// Package loop multiplexes what an engine waits for: descriptors, timers, and
// calls from other goroutines.
//
// A Loop starts no goroutine unasked. Its owner calls Poll and RunTimers under a
// lock of its own, and all callbacks run inside those calls. Post, Wake, Yield, SetAlarm
// and sleeping need no lock.
package loop

import (
	"sync"
	"sync/atomic"
)

// A Loop is a set of event sources.
type Loop struct {
	// Hurry says that whoever polls has results to get back to, or keeps other goroutines waiting,
	// so that no poll may wait for more.
	Hurry bool
	// Polled says that the program itself has been polling.
	Polled bool
	// Sated is set by a handler whose caller has enough results to go on with.
	Sated bool
	// Woken counts the goroutines that handlers make runnable. A poll may reset it.
	Woken int

	poller
	driver Driver // takes the poller's place, if not nil
	timers timerHeap
	ticks  uint
	spare  []func() // an emptied inbox, to be used again

	posted atomic.Bool
	mu     sync.Mutex // guards the fields below
	inbox  []func()
	closed bool
}

// New returns an empty loop with its gate open. It runs on the system if
// driver is nil, and otherwise can watch no descriptors.
func New(driver Driver) (*Loop, error) {
	l := &Loop{driver: driver}
	if driver != nil {
		return l, nil
	}
	if err := l.open(); err != nil {
		return nil, err
	}
	return l, nil
}

// Post arranges for f to run in a later Poll. It reports false, and f never
// runs, if the loop is closed.
func (l *Loop) Post(f func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false
	}
	l.inbox = append(l.inbox, f)
	if !l.posted.Swap(true) {
		l.Wake()
	}
	return true
}

// Poll runs the callbacks of whatever is ready, without blocking, and reports
// whether there was any.
func (l *Loop) Poll() bool {
	busy := l.ready()
	if !l.posted.Load() {
		return busy
	}
	l.mu.Lock()
	inbox := l.inbox
	l.inbox, l.spare = l.spare, nil
	l.posted.Store(false)
	l.mu.Unlock()
	for _, f := range inbox {
		f()
	}
	clear(inbox)
	l.spare = inbox[:0]
	return true
}

// Tick says that it is time for the work that polls put off, as it is every
// millisecond or so while they are made.
func (l *Loop) Tick() { l.ticks++ }

// Ticks counts the calls of Tick.
func (l *Loop) Ticks() uint { return l.ticks }

// Close runs what has been posted and frees the loop. Sleep must have returned.
func (l *Loop) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	if l.Poll(); l.driver == nil {
		l.close()
	}
}

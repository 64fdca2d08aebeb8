// Package biased implements a mutex that costs no atomic instruction while one
// goroutine has it to itself. Two of those cost as much as the rest of a send.
//
// That goroutine marks itself busy with a plain store, and then checks that it is
// still the favorite. Another takes the favor away, has the kernel order the memory
// accesses of all threads, and waits for the mark to go. So one of the two always
// sees the other.
package biased

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft/internal/sys"
)

// favorAfter is how many turns in a row make a goroutine the favorite. They are
// enough to pay for taking that back.
const favorAfter = 4096

// A Mutex is a lock. The zero value is unlocked.
type Mutex struct {
	favorite atomic.Pointer[favor]
	waiting  atomic.Int32

	// The rest belongs to whoever holds the lock.
	held   *favor // nil if it holds mu
	mu     sync.Mutex
	last   uintptr // the goroutine that has had the latest turns
	turns  int
	former *favor
	locks  uint // turns that were not the favorite's
}

// A favor is written by one goroutine only, which may do so even after it has lost it.
type favor struct {
	goroutine uintptr
	busy      atomic.Uint64
}

// Prepare asks the kernel now for what the first favor needs. A program with one thread stands
// still for milliseconds meanwhile, which would otherwise be in the middle of its traffic.
func Prepare() {
	sys.CanOrderThreads()
	runtime.Gosched() // another goroutine makes the call
}

// Lock locks m.
func (m *Mutex) Lock() {
	if self := sys.Goroutine(); !m.Enter(self) {
		m.lockSlowly(self)
	}
}

// Enter is the part of Lock that is inlined: it locks m if self, which is the caller's
// [sys.Goroutine], is the favorite.
func (m *Mutex) Enter(self uintptr) bool {
	if f := m.favorite.Load(); f != nil && f.goroutine == self {
		if sys.Publish(&f.busy, 1); m.favorite.Load() == f {
			return true
		}
		sys.Publish(&f.busy, 0)
	}
	return false
}

// IsFavored reports whether it is the favorite that holds m.
func (m *Mutex) IsFavored() bool { return m.held != nil }

// Leave is Unlock in that case, and is inlined.
func (m *Mutex) Leave() { sys.Publish(&m.held.busy, 0) }

func (m *Mutex) lockSlowly(self uintptr) {
	if !m.mu.TryLock() {
		m.waiting.Add(1)
		m.mu.Lock()
		m.waiting.Add(-1)
	}
	if f := m.favorite.Load(); f != nil {
		m.depose(f)
	}
	m.locks++
	if m.held = nil; m.last != self {
		m.last, m.turns = self, 0
	}
	if m.turns++; m.turns < favorAfter {
		return
	}
	if m.turns = 0; sys.CanOrderThreads() {
		if m.former == nil || m.former.goroutine != self {
			m.former = &favor{goroutine: self}
		}
		m.favorite.Store(m.former)
	}
}

func (m *Mutex) depose(f *favor) {
	m.waiting.Add(1)
	defer m.waiting.Add(-1)
	m.favorite.Store(nil)
	sys.OrderThreads()
	for tries := 0; f.busy.Load() != 0; tries++ {
		if tries < 100 {
			runtime.Gosched()
		} else {
			time.Sleep(20 * time.Microsecond)
		}
	}
}

// Unlock unlocks m.
func (m *Mutex) Unlock() {
	if m.IsFavored() {
		m.Leave()
		return
	}
	m.held = m.favorite.Load() // for the favorite, which cannot get in before this
	m.mu.Unlock()
}

// Wanted reports whether a goroutine waits for m.
func (m *Mutex) Wanted() bool { return m.waiting.Load() > 0 }

// Yield unlocks m, lets other goroutines run, and locks m again. It reports whether one has had m meanwhile.
func (m *Mutex) Yield() bool {
	before := m.locks
	m.Unlock()
	runtime.Gosched()
	m.Lock()
	return m.locks-before > 1 // its turn has cost this goroutine the favor, if it had that
}

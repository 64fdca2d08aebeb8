// Package events queues the news of connections for a program to poll or wait for.
package events

import (
	"context"
	"slices"
	"sync"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/waitobj"
)

// pokeLimit bounds the members on which one Poll makes progress.
const pokeLimit = 8

// A Member is an endpoint that adds events to a queue.
type Member interface {
	// Poke has the endpoint make progress, without blocking.
	Poke()
}

// A Queue holds events of type E in order. It grows as needed, and is safe for concurrent use after Init.
type Queue[E any] struct {
	wait *waitobj.Object

	mu      sync.Mutex // taken after an endpoint's lock
	events  []E
	members []Member
	turn    int
}

// Init readies a zero queue for use.
func (q *Queue[E]) Init() { q.wait = waitobj.New() }

// Poll hands take up to limit events, and returns how many it took. One that take declines
// stays first in the queue. If there are none, Poll first pokes a few members, in turn.
func (q *Queue[E]) Poll(limit int, take func(E) bool) int {
	if n, shown := q.offer(limit, take); shown {
		return n
	}
	var members [pokeLimit]Member
	q.mu.Lock()
	n := min(len(q.members), pokeLimit)
	for i := range n {
		q.turn = (q.turn + 1) % len(q.members)
		members[i] = q.members[q.turn]
	}
	q.mu.Unlock()
	for _, m := range members[:n] {
		m.Poke()
	}
	n, _ = q.offer(limit, take)
	return n
}

func (q *Queue[E]) offer(limit int, take func(E) bool) (n int, shown bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	limit = min(limit, len(q.events))
	for n < limit && take(q.events[n]) {
		n++
	}
	clear(q.events[:n])
	q.events = q.events[n:]
	return n, limit > 0
}

// Wait blocks until it has shown take an event, ctx ends or q is closed.
func (q *Queue[E]) Wait(ctx context.Context, take func(E) bool) error {
	return q.wait.Await(ctx, func() bool {
		_, shown := q.offer(1, take)
		return shown
	})
}

// Add queues a member's event, and wakes whoever waits.
func (q *Queue[E]) Add(e E) {
	q.mu.Lock()
	q.events = append(q.events, e)
	q.mu.Unlock()
	q.wait.Signal()
}

// Post is Add for a caller that is no member, and so may find q closed.
func (q *Queue[E]) Post(e E) error {
	if q.wait.Closed() {
		return waitobj.ErrClosed
	}
	q.Add(e)
	return nil
}

// FD returns a descriptor that becomes readable at the first event after TryWait.
func (q *Queue[E]) FD() (int, error) { return q.wait.FD() }

// TryWait arms the descriptor. It fails with [errno.Again] if there are events to poll first.
func (q *Queue[E]) TryWait() error {
	if err := q.wait.Arm(); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.events) > 0 {
		return errno.Again
	}
	return nil
}

// Join makes m a member, which keeps q open until m leaves.
func (q *Queue[E]) Join(m Member) error {
	if q.wait == nil {
		return errno.Invalid.With("the event queue is not from NewEventQueue")
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.wait.Closed() {
		return waitobj.ErrClosed
	}
	q.members = append(q.members, m)
	return nil
}

// Leave undoes one Join.
func (q *Queue[E]) Leave(m Member) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.members, m)
	q.members = slices.Delete(q.members, i, i+1)
}

// Close closes q and ends all waits. It fails with [errno.Busy] while q has a member.
func (q *Queue[E]) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.wait.Closed():
		return waitobj.ErrClosed
	case len(q.members) > 0:
		return errno.Busy.With("an endpoint is bound to the queue")
	}
	q.wait.Close()
	return nil
}

package weft

import (
	"context"
	"slices"
	"sync"

	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/waitobj"
)

// pokeLimit bounds the endpoints on which one Poll of an event queue makes progress.
const pokeLimit = 8

// A poker is an endpoint that can be made to progress.
type poker interface{ Poke() }

// An EventQueue collects the events of endpoints and passive endpoints, from any
// domain. It grows as needed, and loses none.
type EventQueue struct {
	wait *waitobj.Object

	mu      sync.Mutex // taken after an endpoint's lock
	events  []Event
	members []poker
	turn    int
}

// NewEventQueue returns an empty queue.
func NewEventQueue() *EventQueue { return &EventQueue{wait: waitobj.New()} }

// Poll moves as many events as it can into dst, and returns their number.
// It does not block.
func (q *EventQueue) Poll(dst []Event) int {
	return q.PollFunc(len(dst), func(e Event) bool {
		dst[0], dst = e, dst[1:]
		return true
	})
}

// PollFunc is like [CompletionQueue.PollFunc].
func (q *EventQueue) PollFunc(limit int, take func(Event) bool) int {
	if n, shown := q.offer(limit, take); shown {
		return n
	}
	var members [pokeLimit]poker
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

func (q *EventQueue) offer(limit int, take func(Event) bool) (n int, shown bool) {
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

// Wait blocks until there is an event or ctx ends.
func (q *EventQueue) Wait(ctx context.Context) (event Event, err error) {
	err = q.WaitFunc(ctx, func(e Event) bool {
		event = e
		return true
	})
	return event, err
}

// WaitFunc is Wait that hands the event to take, as PollFunc does.
func (q *EventQueue) WaitFunc(ctx context.Context, take func(Event) bool) error {
	return opError("wait", Address{}, q.wait.Await(ctx, func() bool {
		_, shown := q.offer(1, take)
		return shown
	}))
}

// Post queues an [EventPosted] with a copy of data. It is also the way to wake a waiter.
func (q *EventQueue) Post(data []byte) error {
	if q.wait.Closed() {
		return opError("post", Address{}, waitobj.ErrClosed)
	}
	q.add(Event{Kind: EventPosted, Data: slices.Clone(data)})
	return nil
}

func (q *EventQueue) add(e Event) {
	q.mu.Lock()
	q.events = append(q.events, e)
	q.mu.Unlock()
	q.wait.Signal()
}

// WaitFD is like [CompletionQueue.WaitFD].
func (q *EventQueue) WaitFD() (int, error) {
	fd, err := q.wait.FD()
	return fd, opError("get wait descriptor", Address{}, err)
}

// TryWait is like [CompletionQueue.TryWait].
func (q *EventQueue) TryWait() error {
	if err := q.wait.Arm(); err != nil {
		return opError("try wait", Address{}, err)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.events) > 0 {
		return ErrAgain
	}
	return nil
}

// Close closes q and ends all waits. It fails with [ErrBusy] while an endpoint
// is bound to q.
func (q *EventQueue) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	var err error
	switch {
	case q.wait.Closed():
		err = waitobj.ErrClosed
	case len(q.members) > 0:
		err = errno.Busy.With("an endpoint is bound to the queue")
	default:
		q.wait.Close()
	}
	return opError("close event queue", Address{}, err)
}

// An eventSource is an endpoint of either kind, as the engine has it.
type eventSource interface {
	poker
	BindEvents(notify func(session.Event)) error
}

// bind makes source a member of q. Convert gives its events their public form.
func (q *EventQueue) bind(source eventSource, convert func(session.Event) Event) error {
	if q == nil {
		return errNil
	} else if q.wait == nil {
		return errno.Invalid.With("the event queue is not from NewEventQueue")
	}
	q.mu.Lock()
	closed := q.wait.Closed()
	if !closed {
		q.members = append(q.members, source)
	}
	q.mu.Unlock()
	if closed {
		return waitobj.ErrClosed
	}
	err := source.BindEvents(func(event session.Event) { q.add(convert(event)) })
	if err != nil {
		q.unbind(source)
	}
	return err
}

// unbind undoes one bind. It does nothing if q is nil.
func (q *EventQueue) unbind(source poker) {
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.members, source)
	q.members = slices.Delete(q.members, i, i+1)
}

package weft

import (
	"context"
	"slices"

	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/events"
)

// An EventQueue collects the events of endpoints and passive endpoints, from any
// domain. It grows as needed, and loses none.
type EventQueue struct{ queue events.Queue[Event] }

// NewEventQueue returns an empty queue.
func NewEventQueue() *EventQueue {
	q := new(EventQueue)
	q.queue.Init()
	return q
}

// Poll moves as many events as it can into dst, and returns their number.
// It does not block.
func (q *EventQueue) Poll(dst []Event) int {
	return q.PollFunc(len(dst), func(e Event) bool {
		dst[0], dst = e, dst[1:]
		return true
	})
}

// PollFunc is like [CompletionQueue.PollFunc].
func (q *EventQueue) PollFunc(limit int, take func(Event) bool) int { return q.queue.Poll(limit, take) }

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
	return opError("wait", Address{}, q.queue.Wait(ctx, take))
}

// Post queues an [EventPosted] with a copy of data. It is also the way to wake a waiter.
func (q *EventQueue) Post(data []byte) error {
	return opError("post", Address{}, q.queue.Post(Event{Kind: EventPosted, Data: slices.Clone(data)}))
}

// WaitFD is like [CompletionQueue.WaitFD].
func (q *EventQueue) WaitFD() (int, error) {
	fd, err := q.queue.FD()
	return fd, opError("get wait descriptor", Address{}, err)
}

// TryWait is like [CompletionQueue.TryWait].
func (q *EventQueue) TryWait() error { return opError("try wait", Address{}, q.queue.TryWait()) }

// Close closes q and ends all waits. It fails with [ErrBusy] while an endpoint
// is bound to q.
func (q *EventQueue) Close() error { return opError("close event queue", Address{}, q.queue.Close()) }

// An eventSource is an endpoint of either kind, as the engine has it.
type eventSource interface {
	events.Member
	BindEvents(notify func(session.Event)) error
}

// bind makes source a member of q. Convert gives its events their public form.
func (q *EventQueue) bind(source eventSource, convert func(session.Event) Event) error {
	if q == nil {
		return errNil
	}
	if err := q.queue.Join(source); err != nil {
		return err
	}
	err := source.BindEvents(func(event session.Event) { q.queue.Add(convert(event)) })
	if err != nil {
		q.unbind(source)
	}
	return err
}

// unbind undoes one bind. It does nothing if q is nil.
func (q *EventQueue) unbind(source events.Member) {
	if q != nil {
		q.queue.Leave(source)
	}
}

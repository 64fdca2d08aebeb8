package weft

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/weft-fabric/weft/internal/bell"
	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

// An EventKind says what has happened to a MSG connection.
type EventKind uint8

// The kinds of event.
const (
	// EventRequest brings a Request, and the connector's Data, to a passive endpoint.
	EventRequest = EventKind(engine.Requested)
	// EventConnected comes to both endpoints. The connector gets the acceptor's Data.
	EventConnected = EventKind(engine.Connected)
	// EventShutdown says that the connection is over. Err is nil if the peer shut
	// it down or closed. Messages that have arrived can still be received.
	EventShutdown = EventKind(engine.Disconnected)
	// EventFailed says that no connection was made, and Err why. After a reject it
	// is [ErrConnRefused], with the listener's Data.
	EventFailed = EventKind(engine.Failed)
)

// String returns a word for k, such as "connected".
func (k EventKind) String() string {
	if k < EventRequest || k > EventFailed {
		return "EventKind(" + strconv.Itoa(int(k)) + ")"
	}
	return [...]string{"request", "connected", "shutdown", "failed"}[k-EventRequest]
}

// An Event is news of a MSG connection.
type Event struct {
	Kind     EventKind
	Endpoint *Endpoint    // unless Kind is EventRequest
	Request  *ConnRequest // if it is
	Peer     Address
	Data     []byte
	Err      error
}

// pokeLimit bounds the endpoints on which one Poll of an event queue makes progress.
const pokeLimit = 8

// A poker is an endpoint that can be made to progress.
type poker interface{ Poke() }

// An EventQueue collects the events of MSG and passive endpoints, from any
// domain. It grows as needed, and loses none.
type EventQueue struct {
	bell *bell.Bell

	mu      sync.Mutex // taken after an endpoint's lock
	events  []Event
	members []poker
	turn    int
}

// NewEventQueue returns an empty queue.
func NewEventQueue() *EventQueue { return &EventQueue{bell: bell.New()} }

// Poll moves as many events as it can into dst, and returns their number.
// It does not block.
func (q *EventQueue) Poll(dst []Event) int {
	if n := q.take(dst); n > 0 {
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
	return q.take(dst)
}

func (q *EventQueue) take(dst []Event) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := copy(dst, q.events)
	clear(q.events[:n])
	q.events = q.events[n:]
	return n
}

// Wait blocks until there is an event or ctx ends.
func (q *EventQueue) Wait(ctx context.Context) (Event, error) {
	var event [1]Event
	err := q.bell.Await(ctx, func() bool { return q.take(event[:]) == 1 })
	return event[0], opError("wait", Address{}, err)
}

// WaitFD is like [CompletionQueue.WaitFD].
func (q *EventQueue) WaitFD() (int, error) {
	fd, err := q.bell.FD()
	return fd, opError("get wait descriptor", Address{}, err)
}

// TryWait is like [CompletionQueue.TryWait].
func (q *EventQueue) TryWait() error {
	if err := q.bell.Arm(); err != nil {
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
	case q.bell.Closed():
		err = bell.ErrClosed
	case len(q.members) > 0:
		err = errno.Busy.With("an endpoint is bound to the queue")
	default:
		q.bell.Close()
	}
	return opError("close event queue", Address{}, err)
}

// An eventSource is an endpoint of either kind, as the engine has it.
type eventSource interface {
	poker
	BindEvents(notify func(engine.Event)) error
}

// bind makes source a member of q. Convert gives its events their public form.
func (q *EventQueue) bind(source eventSource, convert func(engine.Event) Event) error {
	if q == nil {
		return errNil
	}
	q.mu.Lock()
	closed := q.bell.Closed()
	if !closed {
		q.members = append(q.members, source)
	}
	q.mu.Unlock()
	if closed {
		return bell.ErrClosed
	}
	err := source.BindEvents(func(event engine.Event) {
		q.mu.Lock()
		q.events = append(q.events, convert(event))
		q.mu.Unlock()
		q.bell.Ring()
	})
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

func (p *provider) event(e engine.Event) Event {
	peer := p.address(e.Name)
	return Event{Kind: EventKind(e.Kind), Peer: peer, Data: e.Data, Err: opError("connection to", peer, e.Err)}
}

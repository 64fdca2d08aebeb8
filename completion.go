package weft

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
)

// A Message describes what a receive took, or what a peek or probe found.
type Message struct {
	From Peer
	Tag  uint64
	Data uint64 // the sender's, if Flags has RemoteData

	// Len is the number of bytes received. From a peek or probe it is the
	// message's length.
	Len int
	// Overflow is the number of the message's bytes that were not received.
	Overflow int
	// Buf is the part of the receive's buffer that holds the bytes. It is nil if
	// they are spread over several.
	Buf []byte

	// Flags has Recv, Untagged or Tagged, and perhaps RemoteData and MultiRecv.
	Flags Flags
}

// A Completion is the outcome of a posted operation. For a send, Flags has Send
// and the Message gives only its Tag and, on success, its Len. An access has RMA
// or Atomic, and Read or Write, and a read or write its Len. One of a peer's that brought RemoteData has
// RemoteRead or RemoteWrite instead, no context, and its From, Len and Data.
//
// A multi-receive buffer yields one for each message, all with its context.
// The last has the flag MultiRecv, and the buffer is then the caller's again.
// If that is its only flag, it stands for no message.
type Completion struct {
	Context uint64
	Err     error // nil, [ErrNoMessage] or an [*Error]
	Message
}

// A CompletionQueue collects the outcomes of posted operations. It grows as
// needed, and loses none.
//
// Endpoints that share a queue share a lock. Give a goroutine queues of its own
// for it to run without contention.
type CompletionQueue struct {
	domain *Domain
	queue  *complete.Queue
}

// NewCompletionQueue returns an empty queue.
func (d *Domain) NewCompletionQueue() (*CompletionQueue, error) {
	if err := d.users.add(); err != nil {
		return nil, opError("open completion queue", Address{}, err)
	}
	return &CompletionQueue{domain: d, queue: complete.NewQueue()}, nil
}

// Poll makes progress on the bound endpoints, moves completions into dst, and
// returns their number, which is zero only if there are none. It does not block.
func (q *CompletionQueue) Poll(dst []Completion) int {
	b := q.queue.Poll(len(dst))
	if b.IsEmpty() {
		return 0
	}
	n, mayFail := b.Move(sys.AliasAll[engine.Entry](dst))
	if mayFail {
		q.explainAll(dst[:n])
	}
	return n
}

// Wait is Poll that blocks until there is a completion or ctx ends. It spins
// briefly, as long as that has been paying off, and then sleeps.
func (q *CompletionQueue) Wait(ctx context.Context, dst []Completion) (int, error) {
	if len(dst) == 0 {
		return 0, opError("wait", Address{}, errNoRoom)
	}
	b, err := q.queue.Wait(ctx, len(dst))
	if err != nil {
		return 0, opError("wait", Address{}, err)
	}
	n, mayFail := b.Move(sys.AliasAll[engine.Entry](dst))
	if mayFail {
		q.explainAll(dst[:n])
	}
	return n, nil
}

// PollFunc is Poll that hands at most limit completions to take instead. One that
// take declines stays in the queue, as do the later ones of its endpoint. Take is
// called with endpoints locked, so it must be quick and call nothing of this package.
// It may copy the completion, but must not change it or keep the pointer.
func (q *CompletionQueue) PollFunc(limit int, take func(*Completion) bool) int {
	return q.offer(take, complete.Batch{}, limit)
}

// WaitFunc is PollFunc that blocks as Wait does, until take has been called.
func (q *CompletionQueue) WaitFunc(ctx context.Context, limit int, take func(*Completion) bool) (int, error) {
	if limit <= 0 {
		return 0, opError("wait", Address{}, errNoRoom)
	}
	b, err := q.queue.Wait(ctx, limit)
	if err != nil {
		return 0, opError("wait", Address{}, err)
	}
	return q.offer(take, b, limit), nil
}

var errNoRoom = errno.Invalid.With("no room for a completion")

// Signal ends the waits that are under way with [ErrCanceled], and makes the wait
// descriptor readable. If nobody waits, it ends the next wait that would sleep.
func (q *CompletionQueue) Signal() { q.queue.Signal() }

func (q *CompletionQueue) explainAll(cs []Completion) {
	for i := range cs {
		if cs[i].Err != nil {
			q.explain(&cs[i])
		}
	}
}

// offer shows take the entries of b. If that is empty it polls, so that PollFunc is inlined.
func (q *CompletionQueue) offer(take func(*Completion) bool, b complete.Batch, limit int) (n int) {
	if b.IsEmpty() {
		if b = q.queue.Poll(limit); b.IsEmpty() {
			return 0
		}
	}
	for entries := b.Entries(limit); n < len(entries); n++ {
		c := sys.Alias[Completion](&entries[n])
		if c.Err != nil {
			q.explain(c)
		}
		if !take(c) {
			break
		}
	}
	b.Take(n)
	return n
}

// explain puts the API's error in the place of the engine's, unless that has been done.
func (q *CompletionQueue) explain(c *Completion) {
	if failure := sys.Alias[engine.Entry](c).Failure(); failure != nil {
		c.Err = q.domain.provider.failure(c.Flags.operation(), failure)
	}
}

func (m *Message) inEngine() *engine.Message { return sys.Alias[engine.Message](m) }

// WaitFD returns a descriptor for an event loop of the caller's to watch. It
// becomes readable when a completion arrives after [CompletionQueue.TryWait]
// has returned nil. The queue owns it: do not read or close it.
func (q *CompletionQueue) WaitFD() (int, error) {
	fd, err := q.queue.FD()
	return fd, opError("get wait descriptor", Address{}, err)
}

// TryWait prepares for a wait on the descriptor. It returns [ErrAgain] if there
// are completions to poll first.
func (q *CompletionQueue) TryWait() error { return opError("try wait", Address{}, q.queue.TryWait()) }

// Close closes q and ends all waits. Completions that it holds can still be
// polled. It fails with [ErrBusy] while an endpoint is bound to q.
func (q *CompletionQueue) Close() error { return q.domain.release("completion queue", q.queue.Close()) }

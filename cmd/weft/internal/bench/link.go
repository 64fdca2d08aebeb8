package bench

import (
	"context"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

const (
	// spinFor is how long polling may yield nothing before a link waits instead.
	spinFor = time.Millisecond
	// clockEvery is a number of polls that a quick answer never takes.
	clockEvery = 256
	maxBackoff = 4096
)

// A link posts and reaps the measured operations of one run, without allocating.
// Its first error sticks, and leaves the later calls nothing to do.
type link struct {
	ctx    context.Context
	ep     *weft.Endpoint
	cq     *weft.CompletionQueue
	tx, rx weft.Op
	err    error

	alloc   bool
	buffers []*weft.Buffer
	region  *weft.Region      // the server's, if the test has accesses
	remote  weft.RemoteRegion // its descriptor

	// verify checks what a pass of count has left in inbox, which is cleared before.
	inbox  []byte
	verify func(count int) error

	pending  int   // operations that are posted and not reaped
	received int64 // bytes in this pass

	// Polling in vain means that the peer may need this core. The next reaps
	// then wait at once, and the more of them the more often it happens.
	skip, backoff int

	done [2 * window]weft.Completion
}

func newLink(ctx context.Context, c control.Conn, alloc bool) *link {
	return &link{
		ctx: ctx,
		ep:  c.Endpoint,
		cq:  c.Endpoint.CompletionQueue(),
		tx:  weft.Op{Peer: c.Peer, Tag: tagData, Flags: weft.Tagged},
		// Being directed, a receive fails when the peer is gone.
		rx:    weft.Op{Peer: c.Peer, Tag: tagData, Flags: weft.Tagged},
		alloc: alloc,
	}
}

// send posts n sends.
func (l *link) send(n int) {
	for ; n > 0 && l.err == nil; n-- {
		l.posted(l.ep.PostSend(&l.tx))
	}
}

// expect posts n receives.
func (l *link) expect(n int) {
	for ; n > 0 && l.err == nil; n-- {
		l.posted(l.ep.PostRecv(&l.rx))
	}
}

// start tells the client that its pass can begin.
func (l *link) start() {
	if l.err == nil {
		l.posted(l.ep.PostSend(&weft.Op{Peer: l.tx.Peer, Tag: tagStart, Flags: weft.Tagged}))
	}
}

// awaitStart polls for the server's start, so that both sides are polling when
// the clock starts.
func (l *link) awaitStart() {
	l.posted(l.ep.PostRecv(&weft.Op{Peer: l.rx.Peer, Tag: tagStart, Flags: weft.Tagged}))
	l.reap()
}

func (l *link) posted(err error) {
	if err != nil {
		l.err = err
		return
	}
	l.pending++
}

// reap waits for all that is posted, and reports whether all went well.
func (l *link) reap() bool {
	if l.err == nil {
		l.err = l.ctx.Err()
	}
	for l.pending > 0 && l.err == nil {
		n := l.cq.Poll(l.done[:])
		if n == 0 {
			n = l.await()
		}
		l.take(n)
	}
	return l.err == nil
}

// take accounts for the first n of l.done.
func (l *link) take(n int) {
	l.pending -= n
	for i := range n {
		if c := &l.done[i]; c.Err != nil {
			l.err = c.Err
			return
		} else if c.Flags&(weft.Recv|weft.Read) != 0 {
			l.received += int64(c.Len)
		}
	}
}

// await gets at least one completion, or sets l.err.
func (l *link) await() (n int) {
	if l.skip > 0 {
		l.skip--
	} else if n = l.spin(); n > 0 {
		l.backoff /= 2
		return n
	} else {
		l.backoff = min(4*l.backoff+1, maxBackoff)
		l.skip = l.backoff
	}
	n, l.err = l.cq.Wait(l.ctx, l.done[:])
	return n
}

// spin polls until something completes, or for spinFor.
func (l *link) spin() int {
	var deadline time.Duration
	for {
		for range clockEvery {
			if n := l.cq.Poll(l.done[:]); n > 0 {
				return n
			}
		}
		if t := now(); deadline == 0 {
			deadline = t + spinFor
		} else if t > deadline {
			return 0
		}
	}
}

// abandon clears away what a failed run has left, so that the endpoint can
// serve another.
func (l *link) abandon() {
	for range l.pending {
		_ = l.ep.Cancel(0) // one that is past canceling ends by itself
	}
	for l.pending > 0 {
		n, err := l.cq.Wait(l.ctx, l.done[:])
		if err != nil {
			return
		}
		l.pending -= n
	}
}

package bench

import (
	"context"
	"time"

	"github.com/weft-fabric/weft"
)

const (
	// spinFor is how long polling may yield nothing before a link waits instead.
	spinFor = time.Millisecond
	// clockEvery is a number of polls that a quick answer never takes.
	clockEvery = 256
	maxBackoff = 4096
)

// A link posts and reaps the measured messages of one run, without allocating.
// Its first error sticks, and leaves the later calls nothing to do.
type link struct {
	ctx    context.Context
	ep     *weft.Endpoint
	cq     *weft.CompletionQueue
	tx, rx weft.Op
	err    error

	pending  int   // operations that are posted and not reaped
	received int64 // bytes in this pass

	// Polling in vain means that the peer may need this core. The next reaps
	// then wait at once, and the more of them the more often it happens.
	skip, backoff int

	done [2 * window]weft.Completion
}

func newLink(c *control, txSize, rxSize int) *link {
	return &link{
		ctx: c.ctx,
		ep:  c.ep,
		cq:  c.ep.CompletionQueue(),
		tx:  weft.Op{Buf: newPayload(txSize), Peer: c.peer, Tag: tagData, Flags: weft.Tagged},
		// Being directed, a receive fails when the peer is gone.
		rx: weft.Op{Buf: make([]byte, rxSize), Peer: c.peer, Tag: tagData, Flags: weft.Tagged},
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
		l.pending -= n
		for i := range n {
			if c := &l.done[i]; c.Err != nil {
				l.err = c.Err
				break
			} else if c.Flags&weft.Recv != 0 {
				l.received += int64(c.Len)
			}
		}
	}
	return l.err == nil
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
	stray := weft.Op{Peer: l.rx.Peer, Ignore: ^uint64(0), Flags: weft.Tagged | weft.Peek | weft.Discard}
	for range 2 * window {
		if _, err := l.ep.RecvOp(l.ctx, &stray); err != nil {
			return
		}
	}
}

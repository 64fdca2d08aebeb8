package bench

import (
	"context"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/buffers"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// spinFor is how long polling may yield nothing before a link waits instead. [Pin] lengthens it.
var spinFor = time.Millisecond

const (
	// clockEvery is a number of polls that a quick answer never takes.
	clockEvery = 256
	maxBackoff = 4096
)

// A link posts and reaps the measured operations of one run, without allocating.
// Its first error sticks, and leaves the later calls nothing to do.
type link struct {
	ctx    context.Context
	conn   control.Conn
	ep     *weft.Endpoint
	cq     *weft.CompletionQueue
	tx, rx weft.Op
	err    error

	Options
	pattern *pattern
	window  int

	rotates bool           // the route or the buffer of tx and rx changes with each message
	routes  []control.Conn // from this side to the other
	in, out pool
	model   []byte // a payload that has all phases
	owed    int    // blocking receives that are still to be made

	crowd     []*weft.Endpoint // the client's further ones
	unmatched int              // receives that are posted in vain

	store   buffers.Store
	placed  []buffers.Buffer  // those that are on the device
	region  *weft.Region      // the server's, if the test has accesses
	remote  weft.RemoteRegion // its descriptor
	shuffle shuffle

	// verify checks what a pass of count has left in inbox, which is cleared before.
	inbox  []byte
	verify func(count int) error

	// One store serves all of a client's passes, since a collection would empty the pools that the warm-up has filled.
	samples []int64

	pending  int   // operations that are posted and not reaped
	received int64 // bytes in this pass

	// Polling in vain means that the peer may need this core. The next reaps
	// then wait at once, and the more of them the more often it happens.
	skip, backoff int

	done [2 * window]weft.Completion
}

func newLink(ctx context.Context, c control.Conn, req request) *link {
	p := Lookup(req.Test).form(&req.Options)
	// Being directed, a receive fails when the peer is gone.
	op := weft.Op{Peer: c.Peer, Tag: tagData, Flags: weft.Tagged}
	l := &link{
		ctx: ctx, conn: c, ep: c.Endpoint, cq: c.Endpoint.CompletionQueue(),
		tx: op, rx: op,
		Options: req.Options, pattern: p, window: p.window, rotates: req.rotates(), routes: []control.Conn{c},
	}
	if l.Verify {
		l.window = min(l.window, MaxSize/max(req.Size, 1))
	}
	return l
}

// tell sends a control message.
func (l *link) tell(m control.Message) {
	if l.err == nil {
		l.err = l.conn.Send(l.ctx, m)
	}
}

// hear receives one.
func (l *link) hear(m control.Message) {
	if l.err == nil {
		l.err = l.conn.Recv(l.ctx, m)
	}
}

// send posts n sends, or makes them.
func (l *link) send(n int) {
	for ; n > 0 && l.err == nil; n-- {
		ep := l.ep
		if l.rotates {
			ep = l.nextSend()
		}
		if l.Blocking {
			l.err = ep.Send(l.ctx, l.tx.Peer, tagData, l.tx.Buf)
		} else {
			l.posted(ep.PostSend(&l.tx))
		}
	}
}

// expect posts n receives. Blocking ones are left to reap.
func (l *link) expect(n int) {
	if l.Blocking {
		l.owed += max(n, 0)
		return
	}
	for ; n > 0 && l.err == nil; n-- {
		ep := l.ep
		if l.rotates {
			ep = l.nextRecv()
		}
		l.posted(ep.PostRecv(&l.rx))
	}
}

// recv makes a blocking receive.
func (l *link) recv() {
	ep := l.ep
	if l.rotates {
		ep = l.nextRecv()
	}
	if msg, err := ep.Recv(l.ctx, l.rx.Peer, tagData, l.rx.Buf); err != nil {
		l.err = err
	} else if l.received += int64(msg.Len); l.Verify {
		l.check(msg.Buf, l.rx.Context)
	}
}

// swap is expect and send, for two sides that do so at once.
func (l *link) swap(n int) {
	if !l.Blocking {
		l.expect(n)
		l.send(n)
		return
	}
	for ; n > 0 && l.err == nil; n-- {
		l.nextSend()
		if msg, err := l.nextRecv().SendRecv(l.ctx, &l.tx, &l.rx); err != nil {
			l.err = err
		} else if l.received += int64(msg.Len); l.Verify {
			l.check(msg.Buf, l.rx.Context)
		}
	}
}

// start tells the client that its pass can begin.
func (l *link) start() {
	if l.err == nil {
		l.posted(l.ep.PostSend(&weft.Op{Peer: l.conn.Peer, Tag: tagStart, Flags: weft.Tagged}))
	}
}

// awaitStart polls for the server's start, so that both sides are polling when
// the clock starts.
func (l *link) awaitStart() {
	l.posted(l.ep.PostRecv(&weft.Op{Peer: l.conn.Peer, Tag: tagStart, Flags: weft.Tagged}))
	l.reap(0)
}

func (l *link) posted(err error) {
	if err != nil {
		l.err = err
		return
	}
	l.pending++
}

// reap waits until no more than keep operations are left, and reports whether all went well.
func (l *link) reap(keep int) bool {
	if l.Blocking {
		for ; l.owed > keep && l.err == nil; l.owed-- {
			l.recv()
		}
		keep = 0
	} else if l.err == nil {
		l.err = l.ctx.Err()
	}
	for l.pending > keep && l.err == nil {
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
			if l.received += int64(c.Len); l.Verify {
				l.check(c.Buf, c.Context)
			}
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
		switch t := now(); {
		case deadline == 0:
			deadline = t + spinFor
		case t > deadline:
			return 0
		}
	}
}

// close clears away what a run has left posted, so that the endpoint can serve another, and frees
// what l has. Its memory stays if an interruption has left operations that use it.
func (l *link) close() {
	l.pending += l.unmatched
	left := l.pending
	for _, r := range l.routes[:min(len(l.routes), 1+len(l.crowd))] {
		// Downwards, since most often only the unmatched receives are left.
		for context := unmatchedContext; context >= 0; context-- {
			// One that is past canceling ends by itself.
			for left > 0 && r.Endpoint.Cancel(uint64(context)) == nil {
				left--
			}
		}
	}
	for l.pending > 0 {
		n, err := l.cq.Wait(l.ctx, l.done[:])
		if err != nil {
			break
		}
		l.pending -= n
	}
	for _, ep := range l.crowd {
		_ = ep.Close() // every result is in, and checked
	}
	if l.region != nil {
		_ = l.region.Close() // it is open
	}
	if l.pending == 0 {
		l.store.Free()
	}
}

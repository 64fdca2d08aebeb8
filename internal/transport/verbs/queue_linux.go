//go:build !portable

package verbs

import (
	"slices"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/rdma"
)

// A queue is a completion queue in a transport. It is in the poll set, or armed.
type queue struct {
	t     *Transport // nil while it is between two
	cq    rdma.CQ
	watch loop.Watch
	owner queueOwner

	hot    bool // in the poll set
	active bool // has had completions since the last cooling
	armed  bool // the next completion makes, or one has made, the channel readable
	dry    bool // was found empty since then
	broken bool
}

// A queueOwner's methods call no handler and close no queue.
type queueOwner interface {
	completed(*rdma.Completion)
	fail(error)
}

func (q *queue) open(t *Transport, a *adapter, depth int, owner queueOwner) (err error) {
	if q.cq, err = a.NewCQ(depth); err != nil {
		return a.explain(err)
	}
	q.owner, q.watch = owner, loop.Watch{FD: q.cq.FD(), Ready: q.ready}
	if err = q.enter(t); err != nil {
		q.cq.Close()
	}
	return err
}

func (q *queue) enter(t *Transport) error {
	if err := t.loop.Watch(&q.watch, loop.Readable); err != nil {
		return err
	}
	q.t = t
	q.heat()
	t.rouse()
	return nil
}

func (q *queue) leave() {
	if t := q.t; t != nil {
		t.loop.Unwatch(&q.watch)
		t.hot = slices.DeleteFunc(t.hot, func(other *queue) bool { return other == q })
		q.t, q.hot = nil, false
	}
}

func (q *queue) close() {
	q.leave()
	q.cq.Close()
}

func (q *queue) heat() {
	if q.active = true; !q.hot {
		q.hot = true
		q.t.hot = append(q.t.hot, q)
	}
}

func (q *queue) ready(loop.Events) {
	q.cq.Acknowledge()
	// Whoever polls the loop and finds it busy goes on to poll the transport.
	q.armed, q.t.armed = false, false
	q.heat()
}

// fetch passes one batch of completions to the owner, and reports whether there was any.
func (q *queue) fetch() bool {
	if q.broken {
		return false
	}
	batch := q.t.completions[:]
	n, err := q.cq.Poll(batch)
	q.check(err)
	for i := range n {
		q.active = true
		q.owner.completed(&batch[i])
	}
	q.dry = n < len(batch)
	return n > 0
}

// drain fetches all that has completed so far. It ends, since no credit is granted meanwhile.
func (q *queue) drain() {
	for limit := rxContextCQ / len(q.t.completions); q.fetch() && !q.dry && limit > 0; {
		limit--
	}
}

// arm asks for notice and then looks again, since a completion that is already there gives none.
func (q *queue) arm() (idle bool) {
	if !q.armed && !q.broken {
		q.armed, q.dry = true, false
		q.check(q.cq.Notify())
	}
	if !q.dry {
		q.fetch()
	}
	return q.dry || q.broken
}

func (q *queue) check(err error) {
	if err != nil {
		q.broken = true
		q.owner.fail(err)
	}
}

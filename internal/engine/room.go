package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// roomFor is how long newcomers wait while no room is made for any of them.
	roomFor = 2 * time.Second
	// roomEvery spaces out the searches for a connection that has become idle.
	roomEvery = 5 * time.Millisecond
	// slowRest is how long one that is being closed stands for room to come.
	slowRest = 250 * time.Millisecond
)

// A room is how an RDM endpoint that is at its limit of peers, or out of descriptors,
// lets newcomers in: it puts the connections to rest that have been idle longest.
type room struct {
	waiters      list.List[roomWaiter]
	waiting      int
	waitingDials int // of those; they have a conn, but no link
	madeAt       time.Duration
	timer        loop.Timer

	uses    uint64          // counts the traffic of all connections, to stamp them with
	idle    []idleConn      // as of the last search, with the least recently used last
	closing list.List[conn] // have been chosen, in order
}

type idleConn struct {
	*conn
	usedAt uint64
}

// A roomWaiter is a dial or a caller.
type roomWaiter struct {
	below int  // the number of links that there must be fewer than
	short bool // it lacks a descriptor
	done  func(hasRoom bool)
	node  list.Node[roomWaiter]
}

// stamp notes that c has traffic.
func (c *conn) stamp() {
	r := &c.ep.room
	r.uses++
	c.usedAt = r.uses
}

func (e *Endpoint) linkCount() int { return e.connCount - e.room.waitingDials }

func (e *Endpoint) full() bool { return e.cfg.MaxPeers > 0 && e.linkCount() >= e.cfg.MaxPeers }

func (e *Endpoint) errFull() error {
	return errno.Busy.With(fmt.Sprintf("the endpoint has its limit of %d peers, and none of their connections can be closed", e.cfg.MaxPeers))
}

// lacksRoom reports whether a dial has failed only for want of room, at either end.
func lacksRoom(err error) bool {
	refusal, _ := errors.AsType[*rejection](err)
	return errors.Is(err, errno.Busy) || errno.Of(err) == errno.TooManyFiles || refusal != nil && refusal.reason == wire.Overload
}

// mayMakeRoom reports whether some connection may come to rest soon.
func (e *Endpoint) mayMakeRoom(short bool) bool {
	for c := range e.conns.All {
		if c.link.Conn != nil && c.mayRest(short) || c.link.Conn == nil && c.waiter == nil && !short {
			return true
		}
	}
	return false
}

// awaitRoom holds the dial c back until there are fewer than limit links, or with
// zero fewer than now. It fails with err if there is no way to that.
func (c *conn) awaitRoom(limit int, err error) {
	e := c.ep
	e.room.waitingDials++
	c.waiter = &roomWaiter{below: cmp.Or(limit, e.linkCount()), short: limit == 0, done: func(hasRoom bool) {
		if c.stopWaiting(); hasRoom {
			c.Schedule()
		} else {
			c.end(err)
		}
	}}
	e.awaitRoom(c.waiter)
}

func (c *conn) stopWaiting() {
	if r := &c.ep.room; c.waiter != nil {
		r.drop(c.waiter)
		c.waiter = nil
		r.waitingDials--
	}
}

func (e *Endpoint) awaitRoom(x *roomWaiter) {
	r := &e.room
	if r.waiting == 0 {
		r.madeAt = e.w.Loop.Clock()
	}
	r.waiters.Push(&x.node, x)
	r.waiting++
	e.reviewRoom()
}

func (r *room) drop(x *roomWaiter) {
	if r.waiters.Has(&x.node) {
		r.waiters.Remove(&x.node)
		r.waiting--
	}
}

// reviewRoom has makeRoom called soon, with nothing further up the stack.
func (e *Endpoint) reviewRoom() {
	if e.room.waiting > 0 {
		e.w.Loop.Post(e.makeRoom)
	}
}

// makeRoom lets in the waiters that fit, and starts to close a connection for each of the rest.
func (e *Endpoint) makeRoom() {
	r, now := &e.room, e.w.Loop.Clock()
	for x := r.waiters.First(); x != nil; x = r.waiters.First() {
		fits := e.linkCount() < x.below
		if fits {
			r.madeAt = now
		} else if now-r.madeAt < roomFor && e.mayMakeRoom(x.short) {
			e.closeIdle(r.waiting, x.short)
			e.w.Loop.After(&r.timer, roomEvery, e.makeRoom)
			return
		}
		r.drop(x)
		x.done(fits)
	}
	e.w.Loop.Stop(&r.timer)
}

// spareDescriptor is for a listener that has none. It reports whether one is about to be freed.
func (e *Endpoint) spareDescriptor() bool { return e.phase == running && e.closeIdle(1, true) }

// closeIdle sees to it that n connections are on their way to rest, and reports whether any is.
func (e *Endpoint) closeIdle(n int, short bool) bool {
	r, now := &e.room, e.w.Loop.Clock()
	for c := range r.closing.All {
		if now-c.rest.chosenAt < slowRest {
			n--
		} else {
			r.closing.Remove(&c.rest.inClosing)
		}
	}
	for searched := false; n > 0; {
		last := len(r.idle) - 1
		if last < 0 && searched {
			break
		}
		if last < 0 {
			e.findIdle(now, short)
			searched = true
			continue
		}
		// One that has been used since is more recent than all the rest.
		next := r.idle[last]
		if r.idle = slices.Delete(r.idle, last, last+1); next.usedAt == next.conn.usedAt && next.isChoice(now, short) {
			next.rest.chosenAt = now
			r.closing.Push(&next.rest.inClosing, next.conn)
			next.proposeRest(short)
			n--
		}
	}
	return !r.closing.Empty()
}

func (e *Endpoint) findIdle(now time.Duration, short bool) {
	r := &e.room
	for c := range e.conns.All {
		if c.isChoice(now, short) {
			r.idle = append(r.idle, idleConn{c, c.usedAt})
		}
	}
	slices.SortFunc(r.idle, func(a, b idleConn) int { return cmp.Compare(b.usedAt, a.usedAt) })
}

// Package room lets newcomers into an endpoint that is at its limit of peers, or out of descriptors: it
// puts the connections to rest that have been idle longest. All of it runs under the lock of its loop.
//
// Where a function takes short, that says that a descriptor is what is lacking.
package room

import (
	"cmp"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
)

const (
	// patience is how long newcomers wait while no room is made for any of them.
	patience = 2 * time.Second
	// searchEvery spaces out the searches for a connection that has become idle.
	searchEvery = 5 * time.Millisecond
	// slowRest is how long one that is being closed stands for room to come.
	slowRest = 250 * time.Millisecond
	// askAgainAfter spaces out the proposals on a connection whose peer has declined one.
	askAgainAfter = 20 * time.Millisecond
	// maxStep is the most that counts of the time between two searches.
	maxStep = 50 * time.Millisecond
)

// A Conn is a connection, as its room sees it.
type Conn interface {
	// MayFree reports whether it may come to rest soon, and so make room.
	MayFree(short bool) bool
	// IsIdle reports whether that could be proposed now.
	IsIdle(short bool) bool
	// ProposeRest does so. It is followed by [Room.Stay], whatever comes of it.
	ProposeRest(short bool)
}

// A Seat is a connection's place in a room.
type Seat struct {
	conn              Conn
	usedAt            uint64 // the room's count of uses at its latest
	chosenAt          time.Duration
	waiter            *waiter // while its dial is held back
	inRoom, inClosing list.Node[Seat]
}

// IsHeld reports whether the dial of s waits for room.
func (s *Seat) IsHeld() bool { return s.waiter != nil }

// A Room has the connections of one endpoint.
type Room struct {
	Loop  *loop.Loop
	Limit int // on links; zero for none

	awake, readAt time.Duration // the room's clock, and the loop's when that was last read

	seats        list.List[Seat]
	seated, held int    // of which the latter have no link yet
	uses         uint64 // counts the traffic of all, to stamp them with

	waiters list.List[waiter]
	waiting int
	madeAt  time.Duration
	timer   loop.Timer

	idle    []idleSeat      // as of the last search, with the least recently used last
	closing list.List[Seat] // have been chosen, in order
}

type idleSeat struct {
	*Seat
	usedAt uint64
}

// A waiter is a dial or a caller.
type waiter struct {
	below int // the number of links that there must be fewer than
	short bool
	done  func(hasRoom bool)
	node  list.Node[waiter]
}

// now leaves out the time for which this process has stood still while a newcomer waited. An answer
// may have come meanwhile that is yet to be read, so that is no reason to close another or to give up.
func (r *Room) now() time.Duration {
	step := r.Loop.Clock() - r.readAt
	if r.readAt += step; r.waiting > 0 {
		step = min(step, maxStep) // the search was due long ago
	}
	r.awake += step
	return r.awake
}

// Add gives c the seat s, whether or not there is room.
func (r *Room) Add(s *Seat, c Conn) {
	s.conn = c
	r.seats.Push(&s.inRoom, s)
	r.seated++
}

// Remove undoes Add.
func (r *Room) Remove(s *Seat) {
	r.unhold(s)
	r.seats.Remove(&s.inRoom)
	r.seated--
	r.Stay(s)
}

// Use notes that the connection of s has traffic.
func (r *Room) Use(s *Seat) {
	r.uses++
	s.usedAt = r.uses
}

// Len returns the number of connections.
func (r *Room) Len() int { return r.seated }

// Links returns the number of those that are not held back.
func (r *Room) Links() int { return r.seated - r.held }

// IsFull reports whether one more would pass the limit.
func (r *Room) IsFull() bool { return r.Limit > 0 && r.Links() >= r.Limit }

// MayFree reports whether some connection may come to rest soon.
func (r *Room) MayFree(short bool) bool {
	for s := range r.seats.All {
		if !s.IsHeld() && s.conn.MayFree(short) {
			return true
		}
	}
	return false
}

// Hold holds back the dial of s until it is within the limit, or if short until there is a link fewer than now.
// It then calls done, unless s has been removed. That is told false if there is no way to it.
func (r *Room) Hold(s *Seat, short bool, done func(hasRoom bool)) {
	r.held++
	s.waiter = &waiter{below: r.Limit, short: short, done: func(hasRoom bool) {
		r.unhold(s)
		done(hasRoom)
	}}
	if short {
		s.waiter.below = r.Links()
	}
	r.await(s.waiter)
}

func (r *Room) unhold(s *Seat) {
	if s.IsHeld() {
		r.drop(s.waiter)
		s.waiter = nil
		r.held--
	}
}

// Await is Hold for a caller, which has no seat yet.
func (r *Room) Await(done func(hasRoom bool)) { r.await(&waiter{below: r.Limit, done: done}) }

func (r *Room) await(x *waiter) {
	if r.waiting == 0 {
		r.madeAt = r.now()
	}
	r.waiters.Push(&x.node, x)
	r.waiting++
	r.review()
}

func (r *Room) drop(x *waiter) {
	if r.waiters.Has(&x.node) {
		r.waiters.Remove(&x.node)
		r.waiting--
	}
}

// Stay says that the connection of s is no longer on its way to rest.
func (r *Room) Stay(s *Seat) {
	r.closing.Drop(&s.inClosing)
	r.review()
}

// review has makeRoom called soon, with nothing further up the stack.
func (r *Room) review() {
	if r.waiting > 0 {
		r.Loop.Post(r.makeRoom)
	}
}

// makeRoom lets in the waiters that fit, and starts to close a connection for each of the rest.
func (r *Room) makeRoom() {
	now := r.now()
	for x := r.waiters.First(); x != nil; x = r.waiters.First() {
		fits := r.Links() < x.below
		if fits {
			r.madeAt = now
		} else if now-r.madeAt < patience && r.MayFree(x.short) {
			r.closeIdle(r.waiting, x.short)
			r.Loop.After(&r.timer, searchEvery, r.makeRoom)
			return
		}
		r.drop(x)
		x.done(fits)
	}
	r.Loop.Stop(&r.timer)
}

// SpareDescriptor is for a listener that has none. It reports whether one is about to be freed.
func (r *Room) SpareDescriptor() bool { return r.closeIdle(1, true) }

// closeIdle sees to it that n connections are on their way to rest, and reports whether any is.
func (r *Room) closeIdle(n int, short bool) bool {
	now := r.now()
	for s := range r.closing.All {
		if now-s.chosenAt < slowRest {
			n--
		} else {
			r.closing.Remove(&s.inClosing)
		}
	}
	for searched := false; n > 0; {
		last := len(r.idle) - 1
		if last < 0 && searched {
			break
		}
		if last < 0 {
			r.findIdle(now, short)
			searched = true
			continue
		}
		// One that has been used since is more recent than all the rest.
		next := r.idle[last]
		if r.idle = slices.Delete(r.idle, last, last+1); next.usedAt == next.Seat.usedAt && next.isChoice(now, short) {
			next.chosenAt = now
			r.closing.Push(&next.inClosing, next.Seat)
			next.conn.ProposeRest(short)
			n--
		}
	}
	return !r.closing.Empty()
}

func (s *Seat) isChoice(now time.Duration, short bool) bool {
	return (s.chosenAt == 0 || now-s.chosenAt >= askAgainAfter) && s.conn.IsIdle(short)
}

func (r *Room) findIdle(now time.Duration, short bool) {
	for s := range r.seats.All {
		if s.isChoice(now, short) {
			r.idle = append(r.idle, idleSeat{s, s.usedAt})
		}
	}
	slices.SortFunc(r.idle, func(a, b idleSeat) int { return cmp.Compare(b.usedAt, a.usedAt) })
}

// Close turns away all that wait.
func (r *Room) Close() {
	for x := r.waiters.First(); x != nil; x = r.waiters.First() {
		r.drop(x)
		x.done(false)
	}
	r.Loop.Stop(&r.timer)
	r.idle = nil
}

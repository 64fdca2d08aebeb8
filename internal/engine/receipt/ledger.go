// Package receipt decides when a send that a link has all of may succeed. All of it runs under a worker's lock.
//
// A send must not succeed while its bytes could still die with this process. On a volatile
// link it therefore waits until the link vouches for it, or else for a receipt: the sender
// follows it with a Ping, and the Pong, like any Ping, says how much of the stream has been read. One Ping
// serves all the sends of a write.
package receipt

import (
	"cmp"
	"time"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
)

const recheckEvery = 10 * time.Millisecond

// A Send is one that is yet to be written or confirmed. It can no longer be canceled.
type Send struct {
	End          uint64 // in the stream
	Flags        request.Flags
	Context, Tag uint64
	Len          int
}

// A Conn is the connection of a ledger.
type Conn interface {
	// Succeed ends a send, which is valid until the ledger is next called.
	Succeed(*Send)
	// Schedule has the connection's task served, which calls AskLink, and AppendDue before it writes.
	Schedule()
}

// A Ledger has the sends of one connection, and its receipts in both directions.
type Ledger struct {
	conn Conn
	link *link.Link
	w    *progress.Worker
	task *progress.Task

	// Sends that end once they are written, and those that need a receipt, each in the order of the stream.
	staged, confirming list.FIFO[Send]

	risky     bool // the link neither vouched for the last send, nor said that it would
	recheck   loop.Timer
	onRecheck func() // Schedule, bound once

	pings
}

// Init readies x for c, which has that link and is that task of w.
func (x *Ledger) Init(c Conn, l *link.Link, w *progress.Worker, task *progress.Task) {
	x.conn, x.link, x.w, x.task = c, l, w, task
}

// Needs reports whether a send with these flags is not done once it is written.
func (x *Ledger) Needs(flags request.Flags) bool {
	return x.link.Traits.Volatile && flags&(request.Send|request.Inject) == request.Send
}

// asks is Needs for a link that is not likely to vouch for the send.
func (x *Ledger) asks(flags request.Flags) bool {
	return x.Needs(flags) && (x.link.Keeper == nil || x.risky)
}

// Follow takes up a send, which may have been written already.
func (x *Ledger) Follow(end uint64, flags request.Flags, context, tag uint64, size int) {
	q := &x.staged
	if x.Needs(flags) {
		if q = &x.confirming; end > x.link.Written && x.asks(flags) {
			x.wanted = end
		}
	}
	s := q.Add()
	if s.End, s.Flags, s.Context, s.Tag, s.Len = end, flags, context, tag, size; end <= x.link.Written {
		x.Wrote()
	}
}

// Sort follows a Follow for a send that is earlier in the stream than others, and needs no receipt.
func (x *Ledger) Sort() { x.staged.SortFunc(func(a, b Send) int { return cmp.Compare(a.End, b.End) }) }

// Wrote ends the sends that only had to be written, and have been.
func (x *Ledger) Wrote() { x.succeedWithin(&x.staged, x.link.Written) }

func (x *Ledger) succeedWithin(q *list.FIFO[Send], n uint64) {
	for q.Len() > 0 && q.At(0).End <= n {
		s := q.At(0)
		q.Skip()
		x.conn.Succeed(s)
	}
}

// HasUnwritten reports whether a send waits only to be written.
func (x *Ledger) HasUnwritten() bool { return x.staged.Len() > 0 }

// IsUnconfirmed reports whether a send may yet have to wait for a receipt.
func (x *Ledger) IsUnconfirmed() bool {
	return x.confirming.Len() > 0 || x.link.Traits.Volatile && x.HasUnwritten()
}

// AskLink ends the sends that the link vouches for, and has a receipt asked for the rest.
func (x *Ledger) AskLink() {
	l := x.link
	if x.confirming.Len() == 0 || x.confirming.At(0).End > l.Written || l.Corked {
		return
	}
	tells := false
	if l.Keeper != nil {
		var atRisk int
		atRisk, tells = l.Keeper.AtRisk()
		x.succeedWithin(&x.confirming, l.Written-min(uint64(atRisk), l.Written))
		if x.risky = atRisk > 0 && !tells; x.risky && !x.recheck.Running() {
			x.askLater()
		}
	}
	if n := x.confirming.Len(); tells {
		x.w.Rearm()
	} else if n > 0 {
		x.wanted = max(x.wanted, x.confirming.At(n-1).End)
	}
}

// askLater has the link asked again, since a stopped peer sends no receipt, but its kernel does.
func (x *Ledger) askLater() {
	if x.onRecheck == nil {
		x.onRecheck = x.conn.Schedule
	}
	x.w.Loop.After(&x.recheck, recheckEvery, x.onRecheck)
}

// IsOver reports whether a send with these flags, which has just been written without a report, needs no Follow.
func (x *Ledger) IsOver(flags request.Flags) bool { return !x.Needs(flags) || x.isSafe() }

// isSafe reports whether all that has been written would outlive this process, and has been confirmed.
func (x *Ledger) isSafe() bool {
	if x.confirming.Len() > 0 {
		return false
	}
	atRisk, _ := x.link.Keeper.AtRisk()
	return atRisk == 0
}

// Trim lets go of the memory of a burst, if no send is left.
func (x *Ledger) Trim() {
	if x.staged.Len()+x.confirming.Len() == 0 {
		x.staged, x.confirming = list.FIFO[Send]{}, list.FIFO[Send]{}
	}
}

// Fail hands over the sends that are left, for a link that writes no more.
func (x *Ledger) Fail(fail func(*Send)) {
	x.w.Loop.Stop(&x.recheck)
	for _, q := range [...]*list.FIFO[Send]{&x.confirming, &x.staged} {
		for q.Len() > 0 {
			s := q.Pop()
			fail(&s)
		}
	}
}

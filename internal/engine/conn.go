package engine

import (
	"errors"
	"io"

	"github.com/weft-fabric/weft/internal/engine/flow"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/receipt"
	"github.com/weft-fabric/weft/internal/engine/room"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
)

type connState uint8

const (
	dialing     connState = iota // the request is unanswered, or about to be made
	provisional                  // accepted, but the peer has the last word
	open
	closed
)

// A conn is one connection. It is its link's handler, and its worker's task.
type conn struct {
	w        *worker
	ep       *Endpoint
	peer     *peer          // nil while provisional
	visit    *session.Visit // nil until it is open
	state    connState
	accessed bool  // an access has begun
	takes    Flags // the services that the peer offers
	// unqueued has the kinds of message and of access that may skip the queue. Whatever
	// might make that wrong clears it, and the next of them works it out again.
	unqueued Flags
	seat     room.Seat
	credit   flow.Account
	link     link.Link
	ledger   receipt.Ledger
	task     progress.Task
	name     string  // what was dialed, or what the caller calls itself
	traffic  Traffic // without the bytes that the link counts

	// Each of these is the state of the file that defines it.
	sender
	sequence
	receiver
	puller
	devicePath
	lanes
	delegation
	transfers
	regionState
	liveness
	handshake
	bonding
	introduction
	farewell
	halt
	rest    rest
	upgrade session.Upgrade

	inEndpoint list.Node[conn]
}

func (e *Endpoint) newConn(state connState, name string) *conn {
	c := &conn{w: e.w, ep: e, state: state, name: name}
	c.task.Server = c
	c.credit.Init(&e.budget, c)
	c.ledger.Init(c, &c.link, &e.w.Worker, &c.task)
	e.conns.Push(&c.inEndpoint, c)
	e.room.Add(&c.seat, c)
	c.watch()
	return c
}

func (c *conn) attach(link transport.Conn) {
	if c.link.Attach(link); c.link.Traits.Costly {
		c.w.NoteCostly()
	}
}

func (c *conn) hasSent() bool { return c.accessed || c.traffic.SentMessages > 0 }

// Schedule has c served before the lock is released.
func (c *conn) Schedule() {
	if c.state != closed {
		c.w.Schedule(&c.task)
	}
}

// Serve does what is due on c.
func (c *conn) Serve() {
	if c.link.Conn == nil && !c.retry.Running() && !c.seat.IsHeld() {
		if err := c.dial(); err != nil {
			c.unanswered(err)
		}
	}
	if c.link.IsPaused() && c.state != closed {
		c.resume()
	}
	copying := false
	if !c.pulling.Empty() {
		copying = c.pullSources()
		c.pull()
	}
	for c.link.Mapper != nil && !c.moving.Empty() && !c.w.IsPostponed(&c.task) {
		c.advanceMapped(c.moving.First())
	}
	if c.pump(); copying && c.state != closed {
		c.w.Postpone(&c.task) // a device does not say when it has finished
	}
}

// Closed implements [transport.Handler].
func (c *conn) Closed(err error) {
	err = c.link.Cause(err)
	switch c.ledger.AskLink(); {
	case c.state == dialing:
		c.unanswered(err)
	case c.state == provisional:
		c.end(errno.Shutdown) // the caller has chosen another connection
	case c.rest.agreed && !c.link.Ended && errno.Of(err) != errno.Protocol:
		c.rested() // a close may come as a reset
	case !errors.Is(err, io.EOF) && !c.rest.agreed:
		c.end(err)
	case c.leaving && c.link.Ended && c.link.Queued() == 0:
		c.end(errLeftOurselves)
	default:
		c.end(errno.ConnReset.With("the peer went away without closing"))
	}
}

// end closes c and fails whatever depends on it. Messages that have arrived
// whole stay receivable.
func (c *conn) end(err error) {
	if c.state == closed {
		return
	}
	was, e, w := c.state, c.ep, c.w
	if c.state = closed; c.link.Conn != nil {
		c.closeLink(err)
	}
	w.Loop.Stop(&c.retry)
	w.Loop.Stop(&c.timer)
	w.Loop.Stop(&c.patience)
	w.Forget(&c.task)
	c.setStanding(false)
	if !errors.Is(err, errno.Shutdown) {
		e.totals.Failures++
		e.cfg.Log.Warn("connection failed", "peer", c.name, "error", err)
		if c.hasSent() {
			e.lose(c.name, err)
		}
	} else if was == open {
		e.cfg.Log.Info("disconnected", "peer", c.name)
	}
	c.failSends(err)
	for m := range c.incomplete {
		m.abandon(err)
	}
	c.dropPlaces()
	c.credit.Close()
	e.crowdedOut.Drop(&c.inCrowdedOut)
	if e.cfg.Connected {
		e.disconnected(was, err)
	} else {
		e.forget(c, was, err)
	}
	c.visit.Leave(err)
	c.halted()
	c.retire()
}

// retire takes c off its endpoint's books.
func (c *conn) retire() {
	e := c.ep
	e.totals.add(c.totalTraffic())
	e.room.Remove(&c.seat)
	e.conns.Remove(&c.inEndpoint)
	e.checkDrained()
}

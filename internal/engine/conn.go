package engine

import (
	"errors"
	"io"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/ring"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

type connState uint8

const (
	dialing     connState = iota // the request is unanswered, or about to be made
	provisional                  // accepted, but the peer has the last word
	open
	closed
)

// A conn is one connection. It is the transport's handler.
type conn struct {
	w     *worker
	ep    *Endpoint
	peer  *peer // nil while provisional
	link  transport.Conn
	state connState
	name  string // what was dialed, or what the caller calls itself

	traits transport.Traits
	lender transport.Lender // link, if it is one
	ringed transport.Ringed // likewise
	ring   *ring.Writer     // of that
	compat *wire.Compat     // set if the peer is C libfabric
	takes  Flags            // the services that the peer offers

	// Sending. The stream is out, then the rest of the current frame, then control.
	out      buffer.Queue
	current  *op // is writing the bytes of its buffer from at to its framed
	at       int
	control  buffer.Queue
	written  uint64
	blocked  bool // until the link is writable
	mute     bool // no more frames may be added
	bulkTurn bool
	used     bool   // a message has been sent
	sentPass uint64 // the worker's pass at the last write by a send, plus one

	staged, confirming, waiting, bulk, moving list.List[op]
	sequence
	receipts

	// Receiving.
	read     uint64 // bytes of the stream
	frame    wire.Frame
	partial  []byte   // the start of a header
	filling  *inbound // whose payload is arriving; nil to skip it
	left     int      // bytes of that payload to come
	arriving list.List[inbound]
	pulling  list.List[inbound]
	matched  int // of those two lists, the messages that have a receive
	serving  int // the peer's accesses
	stall
	borrower
	mover

	account
	liveness
	introduction
	detour
	traffic  Traffic // without the bytes that written and read count
	leaving  bool    // say Bye once drained
	standing bool    // it would have, but for a claimed message
	lastWord uint64  // where in the stream the Bye would have been

	// Of a dial.
	hasAsked bool // its request has been made
	answer   wire.HelloReader
	private  []byte      // of a MSG endpoint's request
	waiter   *roomWaiter // while it waits for room

	usedAt uint64 // its endpoint's count of uses at its latest
	rest   rest

	inEndpoint, inDevices, inDraining, inDirty, inHeld, inBacklog list.Node[conn]
	retry                                                         loop.Timer
}

func (e *Endpoint) newConn(state connState, name string) *conn {
	c := &conn{w: e.w, ep: e, state: state, name: name}
	e.conns.Push(&c.inEndpoint, c)
	e.connCount++
	c.watch()
	return c
}

func (c *conn) setLink(link transport.Conn) {
	c.link, c.traits = link, link.Traits()
	c.w.costly = c.w.costly || c.traits.Costly
	c.keeper = nil
	inner := secure.Inner(link)
	if _, keeps := inner.(transport.Keeper); keeps {
		c.keeper, _ = link.(transport.Keeper)
	}
	c.lender, _ = inner.(transport.Lender)
	c.ring = nil
	if c.ringed, _ = inner.(transport.Ringed); c.ringed != nil {
		c.ring = c.ringed.Ring()
	}
	c.device, _ = inner.(transport.Device)
}

// touch has c served before the lock is released.
func (c *conn) touch() {
	if c.state != closed {
		c.w.dirty.Add(&c.inDirty, c)
	}
}

// serve does what is due on a dirty connection.
func (c *conn) serve() {
	if c.link == nil && !c.retry.Running() && c.waiter == nil {
		if err := c.dial(); err != nil {
			c.unanswered(err)
		}
	}
	if c.paused {
		c.resume()
	}
	if !c.pulling.Empty() {
		c.pull()
	}
	c.pump()
}

// Closed implements [transport.Handler].
func (c *conn) Closed(err error) {
	switch c.askLink(); {
	case c.state == dialing:
		c.unanswered(err)
	case c.state == provisional:
		c.end(errno.Shutdown) // the caller has chosen another connection
	case c.rest.agreed && !c.mute && errno.Of(err) != errno.Protocol:
		c.rested() // a close may come as a reset
	case !errors.Is(err, io.EOF) && !c.rest.agreed:
		c.end(err)
	case c.compat != nil:
		c.end(errno.Shutdown)
	case c.leaving && c.mute && c.out.Len() == 0:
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
	if c.state = closed; c.link != nil {
		c.closeLink(err)
	}
	w.loop.Stop(&c.retry)
	w.loop.Stop(&c.timer)
	w.loop.Stop(&c.recheck)
	w.dirty.Drop(&c.inDirty)
	w.backlog.Drop(&c.inBacklog)
	w.owing.Drop(&c.inOwing)
	c.stopWaiting()
	c.stay()
	c.setStanding(false)
	if !errors.Is(err, errno.Shutdown) {
		e.totals.Failures++
		e.cfg.Log.Warn("connection failed", "peer", c.name, "error", err)
		if c.used {
			e.lose(c.name, err)
		}
	} else if was == open {
		e.cfg.Log.Info("disconnected", "peer", c.name)
	}
	c.failSends(err)
	for m := range c.incomplete {
		m.abandon(err)
	}
	c.stash.Reset()
	c.dropKeys()
	c.closeAccount()
	if e.cfg.Connected {
		e.disconnected(was, err)
	} else {
		e.forget(c, was, err)
	}
	c.retire()
}

// retire takes c off its endpoint's books.
func (c *conn) retire() {
	e := c.ep
	e.totals.add(c.totalTraffic())
	e.connCount--
	e.conns.Remove(&c.inEndpoint)
	e.checkDrained()
}

// failSends ends the sending half of c.
func (c *conn) failSends(err error) {
	c.mute = true
	c.w.held.Drop(&c.inHeld)
	c.out.Reset()
	c.control.Reset()
	if o := c.current; o != nil {
		c.failSend(o, err)
	}
	for _, l := range []*list.List[op]{&c.waiting, &c.moving, &c.confirming, &c.staged, &c.bulk, &c.answers, &c.accesses, &c.queued} {
		for o := range l.All {
			c.failSend(o, err)
		}
	}
}

func (c *conn) failSend(o *op, err error) {
	// From its header on, the peer may have matched it.
	committed := o.stage >= writing
	if c.unlink(o); o.flags&Inject != 0 {
		c.ep.lose(c.name, err)
	}
	if o.recalling() {
		err = o.failure.Err // it was canceled first
	}
	o.fail(&Failure{Err: err, Name: c.name, Committed: committed})
}

// unlink takes the send o out of wherever its stage says it is.
func (c *conn) unlink(o *op) {
	if o.stage == writing {
		c.current = nil
	} else if l := c.listOf(o.stage); l != nil {
		if l.Remove(&o.node); o.stage < writing && o.flags&Fence != 0 {
			c.fences--
		}
	}
	o.stage = loose
}

// place puts the loose send o in the list of stage s.
func (c *conn) place(o *op, s stage) {
	if o.stage, o.conn = s, c; s < writing && o.flags&Fence != 0 {
		c.fences++
	}
	c.listOf(s).Push(&o.node, o)
	c.watch()
}

func (c *conn) listOf(s stage) *list.List[op] {
	switch s {
	case queued:
		return &c.queued
	case accessing:
		return &c.accesses
	case answering:
		return &c.answers
	case staged:
		return &c.staged
	case confirming:
		return &c.confirming
	case waiting:
		return &c.waiting
	case bulk:
		return &c.bulk
	case moving:
		return &c.moving
	default:
		return nil
	}
}

package session

import (
	"cmp"
	"errors"
	"io"

	"github.com/weft-fabric/weft/internal/engine/flow"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/receipt"
	"github.com/weft-fabric/weft/internal/engine/room"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

type connState uint8

const (
	dialing     connState = iota // the request is unanswered, or about to be made
	provisional                  // accepted, but the peer has the last word
	open
	closed
)

// A Conn is one connection. Its [Handler] embeds it.
type Conn struct {
	set   *Set
	Peer  *Peer // nil while provisional
	state connState
	Heard bool // its handler sets this on any sign of the peer's engine
	seat  room.Seat

	Credit  flow.Account
	Link    link.Link
	Ledger  receipt.Ledger
	Task    progress.Task
	Traffic Traffic // without the bytes that the link counts

	w       *progress.Worker
	handler Handler
	visit   *Visit // nil until it is open
	name    string // what was dialed, or what the caller calls itself

	// Each of these is the state of the file that defines it.
	liveness
	handshake
	bonding
	introduction
	farewell
	owesHalt bool
	rest     rest
	upgrade  Upgrade

	inSet list.Node[Conn]
}

// A Handler is the data path of a connection. It reads the link, and passes on to its [Conn] the
// answer to a dial and the frames that are not its own. When it is served it calls Dial, and writes.
type Handler interface {
	transport.Doubter
	receipt.Conn
	Serve()

	// Opened says that the handshake is over, and what the peer takes.
	Opened(takes wire.Services)
	// Bar keeps further sends from beginning, or lifts that.
	Bar(on bool)
	// HandOver gives another connection to the same endpoint the sends that have not begun.
	HandOver(to Handler)
	// FailSends ends the sending half.
	FailSends(err error)
	// Ended fails all that depends on the connection. Messages that have arrived whole stay receivable.
	Ended(err error)

	// HasSent reports whether a message or an access has ever begun.
	HasSent() bool
	// HasUnbegun reports whether any waits to.
	HasUnbegun() bool
	// IsReceiving reports whether more of some message is to come through the stream.
	IsReceiving() bool
	// NeedsPeer reports whether something is under way that would not end without the peer's engine.
	NeedsPeer() bool
	// IsQuiet reports whether nothing is under way, in either direction.
	IsQuiet() bool
	// Stall says what keeps its sends from moving, if anything does.
	Stall() string
}

func (s *Set) newConn(state connState, name string) *Conn {
	c, h := s.owner.NewConn()
	c.set, c.w, c.handler, c.Task.Server, c.state, c.name = s, s.w, h, h, state, name
	c.Credit.Init(&s.Budget, c)
	c.Ledger.Init(h, &c.Link, s.w, &c.Task)
	s.conns.Push(&c.inSet, c)
	s.room.Add(&c.seat, c)
	c.Watch()
	return c
}

func (c *Conn) attach(link transport.Conn) {
	if c.Link.Attach(link); c.Link.Traits.Costly {
		c.w.NoteCostly()
	}
}

// Name returns what was dialed, or what the caller calls itself.
func (c *Conn) Name() string { return c.name }

// IsDialing reports whether the answer to its request is yet to come.
func (c *Conn) IsDialing() bool { return c.state == dialing }

// IsOpen reports whether it carries messages.
func (c *Conn) IsOpen() bool { return c.state == open }

// IsClosed reports whether it has ended.
func (c *Conn) IsClosed() bool { return c.state == closed }

// Schedule has the handler served before the lock is released.
func (c *Conn) Schedule() {
	if c.state != closed {
		c.w.Schedule(&c.Task)
	}
}

// Emit sends a frame without payload ahead of all messages not yet begun.
func (c *Conn) Emit(f *wire.Frame) {
	c.Link.Signal(f)
	c.Schedule()
}

// Pay accounts for n messages, and for the cost of the bytes that they bring unasked.
func (c *Conn) Pay(n, cost int) {
	c.Traffic.SentMessages += uint64(n)
	c.Stamp()
	c.Credit.Pay(n, cost)
}

// SendCredit implements [flow.Conn].
func (c *Conn) SendCredit(kind wire.Kind, n wire.Credit) { c.Emit(&wire.Frame{Kind: kind, Credit: n}) }

// Handle takes a frame that is not about data, and any frame while c is not open.
func (c *Conn) Handle(f *wire.Frame) error {
	if (c.state == provisional) != (f.Kind == wire.Confirm) {
		return errno.Protocol.With("a frame out of turn in the handshake")
	}
	switch f.Kind {
	case wire.Ping:
		return c.Ledger.Pinged(f.ID, c.Traffic.SentMessages)
	case wire.Pong:
		return c.Ledger.Ponged(f.ID)
	case wire.Rest, wire.Stay:
		return c.restFrame(f)
	case wire.Halted:
		if !c.owesHalt {
			return errno.Protocol.With("an answer to no request to halt")
		}
		c.halted()
	case wire.Confirm:
		c.set.establish(c)
	case wire.Bye:
		return cmp.Or(c.Ledger.Ponged(f.ID), error(errno.Shutdown))
	default:
	}
	return nil
}

// Writable implements [transport.Handler].
func (c *Conn) Writable() {
	if c.Link.Blocked = false; c.state == dialing && !c.hasAsked {
		c.request()
	}
	c.Schedule()
}

// Closed implements [transport.Handler].
func (c *Conn) Closed(err error) {
	err = c.Link.Cause(err)
	switch c.Ledger.AskLink(); {
	case c.state == dialing:
		c.unanswered(err)
	case c.state == provisional:
		c.End(errno.Shutdown) // the caller has chosen another connection
	case c.rest.agreed && !c.Link.Ended && errno.Of(err) != errno.Protocol:
		c.rested() // a close may come as a reset
	case !errors.Is(err, io.EOF) && !c.rest.agreed:
		c.End(err)
	case c.leaving && c.Link.Ended && c.Link.Queued() == 0:
		c.End(ErrLeftOurselves)
	default:
		c.End(errno.ConnReset.With("the peer went away without closing"))
	}
}

// End closes c, and fails whatever depends on it.
func (c *Conn) End(err error) {
	if c.state == closed {
		return
	}
	was, s, w := c.state, c.set, c.w
	if c.state = closed; c.Link.Conn != nil {
		c.closeLink(err)
	}
	w.Loop.Stop(&c.retry)
	w.Loop.Stop(&c.timer)
	w.Forget(&c.Task)
	c.setStanding(false)
	if !errors.Is(err, errno.Shutdown) {
		s.Totals.Failures++
		s.cfg.Log.Warn("connection failed", "peer", c.name, "error", err)
		if c.handler.HasSent() {
			s.Lose(c.name, err)
		}
	} else if was == open {
		s.cfg.Log.Info("disconnected", "peer", c.name)
	}
	c.handler.Ended(err)
	c.Credit.Close()
	if s.cfg.Connected {
		s.disconnected(was, err)
	} else {
		s.forget(c, was, err)
	}
	c.visit.Leave(err)
	c.halted()
	c.retire()
}

// retire takes c off its endpoint's books.
func (c *Conn) retire() {
	s := c.set
	s.Totals.Add(c.TotalTraffic())
	s.room.Remove(&c.seat)
	s.conns.Remove(&c.inSet)
	s.checkDrained()
}

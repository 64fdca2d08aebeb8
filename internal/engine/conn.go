package engine

import (
	_ "github.com/weft-fabric/weft/internal/engine/flow" // or the compiler would not inline the methods of Credit
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/wire"
)

// A conn is the data path of one connection: its link's handler, its worker's task, and a [session.Handler].
type conn struct {
	w     *worker
	ep    *Endpoint
	takes Flags // the services that the peer offers
	// unqueued has the kinds of message and of access that may skip the queue. Whatever
	// might make that wrong clears it, and the next of them works it out again.
	unqueued Flags
	session.Conn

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
}

// NewConn implements [session.Owner].
func (e *Endpoint) NewConn() (*session.Conn, session.Handler) {
	c := &conn{w: e.w, ep: e}
	return &c.Conn, c
}

// connOf returns nil for nil.
func connOf(h session.Handler) *conn {
	c, _ := h.(*conn)
	return c
}

// conns yields those of e. The loop body may end the one that it is given.
func (e *Endpoint) conns(yield func(*conn) bool) {
	e.peers.Handlers(func(h session.Handler) bool { return yield(connOf(h)) })
}

// connTo returns the connection for sends to a handle, and dials if there is none.
func (e *Endpoint) connTo(addr Addr) (*conn, error) {
	h, err := e.peers.HandlerFor(addr)
	return connOf(h), err
}

// Opened implements [session.Handler].
func (c *conn) Opened(takes wire.Services) {
	for _, s := range services {
		if takes&s.bit != 0 {
			c.takes |= s.takes
		}
	}
	if c.Link.Device != nil {
		c.w.direct.Push(&c.inDirect, c)
	}
}

// Serve does what is due on c.
func (c *conn) Serve() {
	if c.Link.Conn == nil {
		c.Dial()
	}
	if c.Link.IsPaused() && !c.IsClosed() {
		c.resume()
	}
	copying := false
	if !c.pulling.Empty() {
		copying = c.pullSources()
		c.pull()
	}
	for c.Link.Mapper != nil && !c.moving.Empty() && !c.w.IsPostponed(&c.Task) {
		c.advanceMapped(c.moving.First())
	}
	if c.pump(); copying && !c.IsClosed() {
		c.w.Postpone(&c.Task) // a device does not say when it has finished
	}
}

// idle reports whether no transfer that has been agreed on is under way.
func (c *conn) idle() bool {
	return !c.HasUnbegun() && !c.Ledger.IsUnconfirmed() && !c.hasFramesToCome() &&
		c.moving.Empty() && c.cutting.Empty() && c.cut.Empty() && !c.exports.IsRecalling() && !c.Link.IsOwed()
}

// hasFramesToCome reports whether one that has begun is yet to write to the stream, or to read from it.
func (c *conn) hasFramesToCome() bool {
	return !c.waiting.Empty() || !c.bulk.Empty() || c.current != nil || c.matched > 0
}

// NeedsPeer implements [session.Handler]. What the processor does goes on while the peer is stopped.
func (c *conn) NeedsPeer() bool {
	return !c.idle() && (c.Link.Mapper == nil || c.hasFramesToCome() || c.asks.Len() > 0 || c.lacksCredit())
}

func (c *conn) lacksCredit() bool { return !c.queued.Empty() && c.Credit.IsSpent() }

// IsQuiet implements [session.Handler].
func (c *conn) IsQuiet() bool {
	return c.idle() && !c.Ledger.HasUnwritten() && !c.IsReceiving() && c.serving == 0
}

// Stall implements [session.Handler].
func (c *conn) Stall() string {
	if c.lacksCredit() {
		return "out of credit: the peer has not received earlier messages"
	}
	for o := range c.waiting.All {
		if o.wantClear && o.flags&Send != 0 {
			return "a message waits for the peer to post a receive"
		}
	}
	return ""
}

// takeLeave says Bye on c, which is idle, unless a claimed message still needs it.
func (c *conn) takeLeave() {
	for m := range c.arriving.All {
		if m.claimed && m.offer && c.ep.peers.Phase() == session.ShutDown {
			c.StandBy()
			return
		}
	}
	c.SayBye()
	for m := range c.arriving.All {
		if m.undecided {
			m.abandon(session.ErrLeftOurselves)
		}
	}
}

// Ended implements [session.Handler].
func (c *conn) Ended(err error) {
	c.w.Loop.Stop(&c.patience)
	c.FailSends(err)
	for m := range c.incomplete {
		m.abandon(err)
	}
	c.dropPlaces()
	c.ep.crowdedOut.Drop(&c.inCrowdedOut)
}

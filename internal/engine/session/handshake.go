package session

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

// A handshake is the state of a dial.
type handshake struct {
	hasAsked bool // its request has been made
	answer   wire.HelloReader
	private  []byte // of a MSG endpoint's request
	retry    loop.Timer

	takes     wire.Services // the peer's
	Libfabric bool          // the peer is C libfabric
}

// hello returns what s says of itself.
func (s *Set) hello(step wire.Step, private []byte) *wire.Hello {
	return &wire.Hello{Step: step, Version: wire.Version, RDM: !s.cfg.Connected, ID: s.id, Services: s.services, Private: private}
}

// acceptance returns the accept for a request, which a C peer gets without Weft's fields.
func (s *Set) acceptance(request *wire.Hello, private []byte) *wire.Hello {
	h := s.hello(wire.Accept, private)
	h.Version, h.Host = request.Version, s.choices().Host
	return h
}

// objection returns why a Weft peer's request cannot be served by a listener of
// the given type and context, if it cannot.
func objection(request *wire.Hello, rdm bool, context uint16) (wire.Reason, bool) {
	switch {
	case request.Version == 0:
		return 0, false
	case request.RDM != rdm:
		return wire.WrongType, true
	}
	return wire.NoContext, request.Context != context
}

func (c *Conn) say(h *wire.Hello) {
	if h.Unfunded = !c.Credit.Fund(); h.Step == wire.Accept && c.relay != nil {
		c.acceptOnRails(h)
	} else {
		c.Link.Greet(h)
	}
	c.Schedule()
}

// dialLink starts a connection to name, under s's guard.
func (s *Set) dialLink(name string, h transport.Handler) (transport.Conn, error) {
	s.w.Rearm()
	return s.cfg.Guard.Dial(s.w.Loop, name, h, func(h transport.Handler) (transport.Conn, error) {
		return s.w.Transport.Dial(name, s.home.Origin, &s.cfg.Transport, h)
	})
}

// Dial makes the link of c, if that is due.
func (c *Conn) Dial() {
	if c.Link.Conn == nil && !c.retry.Running() && !c.seat.IsHeld() {
		if err := c.dial(); err != nil {
			c.unanswered(err)
		}
	}
}

// dial makes c's link. The request follows once that is writable.
func (c *Conn) dial() error {
	if c.upgrade.Name != "" {
		c.dialNear()
		return nil
	}
	link, err := c.set.dialLink(c.name, c.relayed())
	if err == nil {
		c.attach(link)
	}
	return err
}

func (c *Conn) request() {
	s := c.set
	h := s.hello(wire.Request, c.private)
	if !s.cfg.Connected {
		h.Context, h.Private = c.Peer.context, c.introduce()
	}
	choices := s.choices()
	if h.RDMA = c.upgrade.Asks(transport.RDMA, choices); c.upgrade.Asks(transport.Memory, choices) {
		h.Host = choices.Host
	}
	h.Rails, c.hasAsked = s.hasRails(c.Link.Conn), true
	c.say(h)
}

// dropLink returns a dial to its start.
func (c *Conn) dropLink() {
	c.Traffic, c.answer, c.hasAsked, c.bonding = c.TotalTraffic(), wire.HelloReader{}, false, bonding{}
	c.Link.Reset()
}

// adopt makes a connection of a caller's detached link. It closes the link if it fails.
func (s *Set) adopt(link transport.Conn, request *wire.Hello, name string) (*Conn, error) {
	c := s.newConn(provisional, name)
	c.attach(link)
	c.w.Rearm()
	c.Link.Read = uint64(request.Len())
	var handler transport.Handler = c.handler
	if s.wantsRails(link, request) {
		handler = c.relayed()
	}
	err := secure.Adopt(s.w.Transport, s.w.Loop, link, handler)
	if err == nil {
		if counting, ok := secure.Inner(link).(transport.Counting); ok {
			counting.CountIn(s.cfg.Transport.Counts)
		}
		err = c.agree(request)
	} else {
		c.Link.Conn = nil
	}
	if err != nil {
		c.End(err)
	}
	return c, err
}

// agree settles the framing, given the peer's Hello.
func (c *Conn) agree(h *wire.Hello) error {
	if c.takes, c.Libfabric = h.Services, h.Version == 0; c.Libfabric {
		if err := c.Link.SpeakLibfabric(h.BigEndian); err != nil {
			return err
		}
		// C's MSG endpoints do not expect tagged frames, and crash on them.
		if c.takes = wire.TakesUntagged | wire.TakesRMA | wire.TakesReads | wire.TakesWrites; !c.set.cfg.Connected {
			c.takes |= wire.TakesTagged
		}
	}
	if !c.Link.IsShared() {
		c.upgrade.Explain(c.set.choices(), h, c.Link.Device != nil || c.Link.Traits.Fabric)
	}
	c.Credit.OffersOnly = h.Unfunded
	return nil
}

// start opens c for messages.
func (c *Conn) start() {
	c.state, c.silent = open, 0
	c.Link.Open()
	if c.Credit.Open(!c.Link.Lacks(link.Credit)); c.Link.Device != nil {
		c.Link.Device.Admit()
	}
	c.handler.Opened(c.takes)
	c.askHalt()
	c.Schedule()
	c.set.Totals.Connects++
	c.set.cfg.Log.Info("connected", "peer", c.name, "path", c.Link.Traits.Name, "libfabric", c.Libfabric)
}

// ReadAnswer handles the answer to c's request, and returns what follows it in b.
func (c *Conn) ReadAnswer(b []byte) ([]byte, error) {
	h, rest, err := c.answer.Read(b)
	switch {
	case h == nil:
		return nil, err
	case h.CheckVersion() != nil:
		return nil, h.CheckVersion()
	case h.Step != wire.Accept && h.Step != wire.Reject || !c.hasAsked:
		return nil, errno.Protocol.With("something other than an answer to a request")
	case h.Step == wire.Reject && (h.Reason == wire.NeedsKey || h.Reason == wire.NoTicket):
		return nil, errno.Access.With(h.Reason.String())
	case h.Step == wire.Reject && (h.Reason == wire.Nearer || h.Reason == wire.Faster):
		return nil, c.goNear(h)
	case h.Step == wire.Reject && c.set.cfg.Connected:
		return nil, &rejection{h.Reason, h.Private}
	case h.Step == wire.Reject:
		return nil, c.rejected(h)
	}
	if h.Rails {
		err = c.joinRails(len(rest))
	}
	if err = cmp.Or(err, c.agree(h)); err != nil {
		return nil, err
	}
	if c.set.cfg.Connected {
		c.set.connected(c, h.Private)
	} else {
		err = c.accepted(h)
	}
	if c.bond != nil && err == nil {
		c.relay.Receive(rest)
		return nil, nil
	}
	return rest, err
}

// A rejection is a listener's refusal.
type rejection struct {
	reason wire.Reason
	data   []byte
}

func (r *rejection) Error() string { return errno.ConnRefused.Error() + ": " + r.reason.String() }
func (*rejection) Unwrap() error   { return errno.ConnRefused }

package engine

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

// services relates a target's capabilities to what its peers may then ask.
var services = [...]struct {
	bit         wire.Services
	caps, takes Flags
}{
	{wire.TakesUntagged, Recv | Msg, Msg},
	{wire.TakesTagged, Recv | Tagged, Tagged},
	{wire.TakesRMA, RMA, RMA},
	{wire.TakesAtomics, Atomic, Atomic},
	{wire.TakesReads, RemoteRead, Read},
	{wire.TakesWrites, RemoteWrite, Write},
}

// A handshake is the state of a dial.
type handshake struct {
	hasAsked bool // its request has been made
	answer   wire.HelloReader
	private  []byte // of a MSG endpoint's request
	retry    loop.Timer

	libfabric bool // the peer is C libfabric
}

// hello returns what e says of itself.
func (e *Endpoint) hello(step wire.Step, private []byte) *wire.Hello {
	h := &wire.Hello{Step: step, Version: wire.Version, RDM: !e.cfg.Connected, ID: e.id, Private: private}
	for _, s := range services {
		if e.cfg.Caps&s.caps == s.caps && (!e.halting || s.caps&Recv == 0) {
			h.Services |= s.bit
		}
	}
	return h
}

// acceptance returns the accept for a request, which a C peer gets without Weft's fields.
func (e *Endpoint) acceptance(request *wire.Hello, private []byte) *wire.Hello {
	h := e.hello(wire.Accept, private)
	h.Version, h.Host = request.Version, e.choices().Host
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

func (c *conn) say(h *wire.Hello) {
	if h.Unfunded = !c.credit.Fund(); h.Step == wire.Accept && c.relay != nil {
		c.acceptOnRails(h)
	} else {
		c.link.Greet(h)
	}
	c.Schedule()
}

// dialLink starts a connection to name, under e's guard.
func (e *Endpoint) dialLink(name string, h transport.Handler) (transport.Conn, error) {
	e.w.Rearm()
	return e.cfg.Guard.Dial(e.w.Loop, name, h, func(h transport.Handler) (transport.Conn, error) {
		return e.w.Transport.Dial(name, e.home.Origin, &e.cfg.Transport, h)
	})
}

// dial makes c's link. The request follows once that is writable.
func (c *conn) dial() error {
	if c.upgrade.Name != "" {
		c.dialNear()
		return nil
	}
	link, err := c.ep.dialLink(c.name, c.relayed())
	if err == nil {
		c.attach(link)
	}
	return err
}

func (c *conn) request() {
	e := c.ep
	h := e.hello(wire.Request, c.private)
	if !e.cfg.Connected {
		h.Context, h.Private = c.peer.context, c.introduce()
	}
	choices := e.choices()
	if h.RDMA = c.upgrade.Asks(transport.RDMA, choices); c.upgrade.Asks(transport.Memory, choices) {
		h.Host = choices.Host
	}
	h.Rails, c.hasAsked = e.hasRails(c.link.Conn), true
	c.say(h)
}

// dropLink returns a dial to its start.
func (c *conn) dropLink() {
	c.traffic, c.answer, c.hasAsked, c.bonding = c.totalTraffic(), wire.HelloReader{}, false, bonding{}
	c.link.Reset()
}

// adopt makes a connection of a caller's detached link. It closes the link if it fails.
func (e *Endpoint) adopt(link transport.Conn, request *wire.Hello, name string) (*conn, error) {
	c := e.newConn(provisional, name)
	c.attach(link)
	c.w.Rearm()
	c.link.Read = uint64(request.Len())
	var handler transport.Handler = c
	if e.wantsRails(link, request) {
		handler = c.relayed()
	}
	err := secure.Adopt(e.w.Transport, e.w.Loop, link, handler)
	if err == nil {
		if counting, ok := secure.Inner(link).(transport.Counting); ok {
			counting.CountIn(e.cfg.Transport.Counts)
		}
		err = c.agree(request)
	} else {
		c.link.Conn = nil
	}
	if err != nil {
		c.end(err)
	}
	return c, err
}

// agree settles the framing, given the peer's Hello.
func (c *conn) agree(h *wire.Hello) error {
	if c.libfabric = h.Version == 0; c.libfabric {
		if err := c.link.SpeakLibfabric(h.BigEndian); err != nil {
			return err
		}
		// C's MSG endpoints do not expect tagged frames, and crash on them.
		if c.takes = Msg | RMA | Read | Write; !c.ep.cfg.Connected {
			c.takes |= Tagged
		}
	}
	for _, s := range services {
		if h.Services&s.bit != 0 {
			c.takes |= s.takes
		}
	}
	if !c.link.IsShared() {
		c.upgrade.Explain(c.ep.choices(), h, c.link.Device != nil || c.link.Traits.Fabric)
	}
	c.credit.OffersOnly = h.Unfunded
	return nil
}

// start opens c for messages.
func (c *conn) start() {
	c.state, c.silent = open, 0
	c.link.Open()
	if c.credit.Open(!c.link.Lacks(link.Credit)); c.link.Device != nil {
		c.link.Device.Admit()
		c.w.direct.Push(&c.inDirect, c)
	}
	c.askHalt()
	c.Schedule()
	c.ep.totals.Connects++
	c.ep.cfg.Log.Info("connected", "peer", c.name, "path", c.link.Traits.Name, "libfabric", c.libfabric)
}

// readAnswer handles the answer to c's request, and returns what follows it in b.
func (c *conn) readAnswer(b []byte) ([]byte, error) {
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
	case h.Step == wire.Reject && c.ep.cfg.Connected:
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
	if c.ep.cfg.Connected {
		c.ep.connected(c, h.Private)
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

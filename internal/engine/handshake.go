package engine

import (
	"github.com/weft-fabric/weft/internal/auth"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// readHello gathers a Hello in *text. Once it is whole, it returns the rest of b.
func readHello(h *wire.Hello, text *[]byte, b []byte) (rest []byte, whole bool, err error) {
	had := len(*text)
	*text = append(*text, b[:min(len(b), wire.MaxHello-had)]...)
	n, err := wire.ParseHello(h, *text)
	if n == 0 {
		return nil, false, err
	}
	*text = nil
	return b[n-had:], true, nil
}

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

// hello returns what e says of itself to a peer of the given version.
func (e *Endpoint) hello(step wire.Step, version uint8, private []byte) *wire.Hello {
	h := &wire.Hello{Step: step, Version: min(version, wire.Version), RDM: !e.cfg.Connected, ID: e.id, Private: private}
	for _, s := range services {
		if e.cfg.Caps&s.caps == s.caps {
			h.Services |= s.bit
		}
	}
	if step == wire.Accept {
		h.Host = e.w.choices().Host
	}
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
	c.unfunded = c.ep.budget.exhausted()
	h.NoCredit = c.unfunded
	c.put(h)
}

func (c *conn) put(h *wire.Hello) {
	c.out.Append(wire.AppendHello(nil, h))
	c.touch()
}

// dial makes c's link, and sends the request once any key has been proved.
func (c *conn) dial() error {
	e, t := c.ep, c.w.transport
	var (
		link transport.Conn
		err  error
	)
	if chooser, ok := t.(transport.Chooser); ok && c.near != "" {
		if link, err = chooser.DialNear(c.way, c.near, c.farLocal, &e.cfg.Transport, c); err != nil {
			c.goFar(err)
			return nil
		}
	} else if link, err = t.Dial(c.name, e.origin, &e.cfg.Transport, c); err != nil {
		return err
	}
	c.setLink(link)
	if c.w.armed = false; e.cfg.AuthKey == nil {
		c.request()
		return nil
	}
	c.exchange = auth.New(e.cfg.AuthKey)
	c.put(c.exchange.Dial())
	return nil
}

// prove takes the listener's next step in proving the key.
func (c *conn) prove(h *wire.Hello) error {
	reply, err := c.exchange.Dialer(h)
	switch {
	case reply != nil:
		c.put(reply)
	case err == nil:
		c.request()
	}
	return err
}

func (c *conn) request() {
	e := c.ep
	h := e.hello(wire.Request, wire.Version, c.private)
	if !e.cfg.Connected {
		h.Context, h.Private = c.peer.context, c.introduce()
	}
	if h.RDMA = c.asks(transport.RDMA); c.asks(transport.Memory) {
		h.Host = c.w.choices().Host
	}
	c.say(h)
}

// dropLink returns a dial to its start.
func (c *conn) dropLink() {
	if c.link != nil {
		c.link.Close()
	}
	c.link, c.partial, c.blocked = nil, nil, false
	c.out.Reset()
}

// adopt makes a connection of a caller's detached link. It closes the link if it fails.
func (e *Endpoint) adopt(link transport.Conn, request *wire.Hello, name string) (*conn, error) {
	c := e.newConn(provisional, name)
	c.setLink(link)
	c.w.armed = false
	err := e.w.transport.Adopt(link, c)
	if err == nil {
		if counting, ok := link.(transport.Counting); ok {
			counting.CountIn(e.cfg.Transport.Counts)
		}
		err = c.agree(request)
	} else {
		c.link = nil
	}
	if err != nil {
		c.end(err)
	}
	return c, err
}

// agree settles the framing, given the peer's Hello.
func (c *conn) agree(h *wire.Hello) error {
	switch {
	case h.Version == 0 && c.socket() == nil:
		return errno.Protocol.With("the peer is not Weft")
	case h.Step == wire.Accept && h.Version > wire.Version:
		return errno.Protocol.With("the peer chose a version that was not offered")
	case h.Version == 0:
		c.compat = wire.NewCompat(h.BigEndian)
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
	switch c.explainPath(h); {
	case c.compat != nil:
		c.opening = unlimited
	case !h.NoCredit:
		c.opening = reserve
	default:
		c.opening = wire.Credit{} // whatever an earlier attempt was told
	}
	return nil
}

// start opens c for messages.
func (c *conn) start() {
	c.state, c.silent = open, 0
	if c.openAccount(); c.device != nil {
		c.w.devices.Push(&c.inDevices, c)
	}
	c.touch()
	c.ep.totals.Connects++
	c.ep.cfg.Log.Info("connected", "peer", c.name, "path", c.traits.Name, "libfabric", c.compat != nil)
}

// readAnswer handles the answer to c's request, and returns what follows it in b.
func (c *conn) readAnswer(b []byte) ([]byte, error) {
	var h wire.Hello
	rest, whole, err := readHello(&h, &c.partial, b)
	switch {
	case !whole:
		return nil, err
	case !c.exchange.Done():
		return rest, c.prove(&h)
	case h.Step != wire.Accept && h.Step != wire.Reject:
		return nil, errno.Protocol.With("something other than an answer to a request")
	case h.Step == wire.Reject && h.Reason == wire.NeedsKey:
		return nil, errno.Access.With(h.Reason.String())
	case h.Step == wire.Reject && h.Reason == wire.Nearer:
		return nil, c.goNear(transport.Memory, string(h.Private))
	case h.Step == wire.Reject && h.Reason == wire.Faster:
		return nil, c.goNear(transport.RDMA, string(h.Private))
	case h.Step == wire.Reject && c.ep.cfg.Connected:
		return nil, &rejection{h.Reason, h.Private}
	case h.Step == wire.Reject:
		return nil, c.rejected(&h)
	}
	if err := c.agree(&h); err != nil {
		return nil, err
	}
	if c.ep.cfg.Connected {
		c.ep.connected(c, h.Private)
		return rest, nil
	}
	return rest, c.accepted(&h)
}

// A rejection is a listener's refusal.
type rejection struct {
	reason wire.Reason
	data   []byte
}

func (r *rejection) Error() string { return errno.ConnRefused.Error() + ": " + r.reason.String() }
func (*rejection) Unwrap() error   { return errno.ConnRefused }

package engine

import (
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// maxUnsent bounds the answers that pile up for a peer that asks but does not read.
	maxUnsent = 32 << 20
	// lookAhead is how many messages count towards what a link is told to expect.
	lookAhead = 16
)

// A receiver holds a connection's messages of which more is to come.
type receiver struct {
	filling  *inbound // whose payload is arriving; nil to skip it
	stalled  *inbound // has neither a receive nor room, and so stops a peer without credit
	arriving list.List[inbound]
	matched  int // of those and the ones that are pulled, the messages that have a receive
	serving  int // the peer's accesses

	inCrowdedOut list.Node[conn]
}

// IsReceiving implements [session.Handler].
func (r *receiver) IsReceiving() bool { return !r.arriving.Empty() }

// parse handles the frame or the piece of one at the start of b, and returns what is to be handled next.
func (c *conn) parse(b []byte) []byte {
	conn := c.Link.Conn
	var err error
	switch {
	case c.IsClosed():
	case c.Link.Left > 0 && c.stalled == nil:
		b = c.fill(b)
	case c.IsDialing():
		b, err = c.ReadAnswer(b)
	case c.stalled == nil:
		b, err = c.readFrame(b)
	}
	if err == nil && c.Link.Copied() > maxUnsent {
		err = errno.Protocol.With("the peer does not read the answers that it asks for")
	}
	if err != nil {
		c.End(err)
	} else if c.IsLeaving() || c.Link.Copied() > 0 {
		c.Schedule()
	}
	switch {
	case c.IsClosed() || c.Link.Conn != conn:
		return nil
	case c.stalled != nil:
		c.pause(b)
		return nil
	}
	return b
}

// fill takes what b has of the payload that is arriving, and returns the rest.
func (c *conn) fill(b []byte) []byte {
	n := min(len(b), c.Link.Left)
	if c.filling != nil {
		c.filling.write(b[:n])
	}
	c.passed(n)
	return b[n:]
}

// Window implements [transport.Handler].
func (c *conn) Window() []byte {
	if c.filling == nil {
		return nil
	}
	return c.filling.window(c.Link.Left)
}

// Filled implements [transport.Handler].
func (c *conn) Filled(n int) {
	c.Heard = true
	if c.Link.Read += uint64(n); c.filling != nil && c.filling.recv != nil {
		c.filling.recv.buf.Filled(n)
	}
	if c.passed(n); c.Link.Copied() > 0 {
		c.Schedule()
	}
}

// passed accounts for n bytes of the payload that is arriving.
func (c *conn) passed(n int) {
	c.Link.Consume(n)
	if m := c.filling; m != nil {
		if m.got += n; c.Link.Left == 0 {
			c.filling = nil
			m.review()
		}
	}
}

// readFrame handles the header at the start of b and returns what follows it.
func (c *conn) readFrame(b []byte) ([]byte, error) {
	f, b, err := c.Link.Header(b)
	if f == nil {
		return b, err
	}
	switch {
	case !c.IsOpen():
		return b, c.Handle(f)
	case f.Kind <= wire.Offer:
		return c.arrive(f, b)
	}
	return b, c.dispatch(f)
}

// dispatch handles a frame that does not begin a message.
func (c *conn) dispatch(f *wire.Frame) error {
	switch f.Kind {
	case wire.Data:
		return c.moreData(f)
	case wire.Clear, wire.Done:
		return c.answered(f)
	case wire.Refuse:
		return c.refused(f)
	case wire.Abort:
		c.withdrawn(f.ID)
	case wire.Grant, wire.Recall, wire.Return:
		err := c.Credit.Receive(f.Kind, f.Credit)
		if err == nil && f.Kind == wire.Return && f.Credit.Bytes > 0 {
			c.ep.fetchCrowdedOut()
		}
		return err
	case wire.Ask, wire.Tell, wire.Revoke, wire.Release:
		return c.placeFrame(f)
	case wire.Halt:
		return c.halt()
	default:
		return c.Handle(f)
	}
	return nil
}

// arrive handles the header of a message, given the bytes that follow it, and
// returns those that it has not used.
func (c *conn) arrive(f *wire.Frame, b []byte) ([]byte, error) {
	env := envelope{flags: Msg, length: f.Size}
	if f.Flags&wire.Tagged != 0 {
		env.flags, env.tag = Tagged, f.Tag
	}
	if f.Flags&wire.HasData != 0 {
		env.flags, env.data = env.flags|RemoteData, f.Data
	}
	if f.Kind == wire.Offer {
		env.length = f.Length
	}
	var (
		o   *op
		err error
	)
	skip := f.Flags&(wire.Answer|wire.Remote) != 0
	switch {
	case c.Link.Ended && f.Kind == wire.Offer:
		// The rest can no longer be asked for. The sender fails it when it reads our Bye.
		skip = true
	case f.Flags&wire.Answer != 0:
		o, err = c.answerTo(f, env.length)
	case f.Flags&wire.Remote != 0:
		o, err = c.serveAccess(f, &env)
	default:
		o, err = c.match(f, &env)
	}
	if err != nil || o == nil && (skip || c.discards(f)) {
		return b, err
	}
	if o == nil || o.probe || f.Kind == wire.Offer || len(b) < f.Size {
		c.track(f, &env, o)
		return b, nil
	}
	if f.Size <= len(o.buf.First) {
		copy(o.buf.First, b[:f.Size])
	} else {
		o.buf.CopyIn(0, b[:f.Size])
	}
	if f.Flags&wire.WantAck != 0 {
		c.acknowledge(f.ID, o)
	}
	c.noteStaged(&o.buf)
	o.received(c.ep, &env, c.Peer, nil)
	c.Link.Consume(f.Size)
	return b[f.Size:], nil
}

// acknowledge tells the sender that a message is in the buffer of o, or if that is nil in its store.
// An access that a device has failed to take is refused instead, as it ends.
func (c *conn) acknowledge(id uint64, o *op) {
	if o == nil || !o.serving || o.buf.Settle() == nil {
		c.Emit(&wire.Frame{Kind: wire.Done, ID: id})
	}
}

// match returns the posted receive for the message whose header is f, or nil.
func (c *conn) match(f *wire.Frame, env *envelope) (*op, error) {
	if need := Recv | env.flags&request.Kinds; c.ep.cfg.Caps&need != need {
		return nil, errno.Protocol.With("a kind of message that this endpoint does not receive")
	}
	c.Traffic.ReceivedMessages++
	c.Stamp()
	if err := c.Credit.Charge(f, c.Link.Traits.MaxEager()); err != nil {
		return nil, err
	}
	return c.ep.receiveFor(env, &c.Peer.Source), nil
}

// expect directs the payload to m.
func (c *conn) expect(m *inbound) {
	if c.filling = m; c.Link.Left == 0 {
		c.passed(0)
	} else if m != nil && c.Link.Pacer != nil {
		c.Link.Pacer.Expect(m.askedFromHere() - c.Link.Left)
	}
}

// askedFromHere returns the bytes that are still to come of m, and of the next few messages.
func (m *inbound) askedFromHere() (n int) {
	node := &m.node
	for left := lookAhead; left > 0 && node != nil; left, node = left-1, node.Next() {
		n += node.Value.want - node.Value.got
	}
	return n
}

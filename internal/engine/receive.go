package engine

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/index"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// maxUnsent bounds the answers that pile up for a peer that asks but does not read.
const maxUnsent = 32 << 20

// Receive implements [transport.Handler]. The stream may be split anywhere.
func (c *conn) Receive(b []byte) {
	c.heard = true
	c.read += uint64(len(b))
	if b = c.deliver(b); len(b) > 0 {
		c.parse(b)
	}
}

// deliver completes the receives of the whole plain messages at the start of b, and returns what
// follows them. It stops at one that needs more than a copy, for which parse then makes an op.
func (c *conn) deliver(b []byte) []byte {
	e := c.ep
	for c.state == open && c.compat == nil && c.left == 0 && len(c.partial) == 0 {
		how, start, end := wire.ParsePlain(b)
		size, flags, tag := end-start, Msg|Recv, uint64(0)
		if end == 0 || !c.affordsAmply(size) {
			break
		}
		if how&wire.Tagged != 0 {
			flags, tag = Tagged|Recv, wire.PlainTag(b)
		}
		from, posted := c.peer, &e.queuesOf(flags).posted
		r, at := posted.Find(tag, &from.source)
		if r == nil || size > len(r.Buf) || Flags(r.Flags)&(MultiRecv|Peek) != 0 || e.cfg.Caps&flags != flags || from.addr == 0 && e.cfg.SourceErr {
			break
		}
		var (
			o     *op
			entry *Entry
		)
		switch asked := Flags(r.Flags); {
		case asked&hasOp != 0:
			o = c.w.ops.at(r.Context)
			o.arrivedAt(e)
			entry = o.entry(false)
		case e.rx.reporting(asked)&Report != 0 && e.rx.sink != nil:
			entry = e.rx.sink.push()
			entry.Context = r.Context
		}
		buf := r.Buf[:size]
		if entry != nil {
			entry.Flags, entry.Len, entry.Buf, entry.Tag, entry.From = flags, size, buf, tag, from.addr
			if how&wire.HasData != 0 {
				entry.Flags, entry.Data = flags|RemoteData, wire.PlainData(b)
			}
		}
		copy(buf, b[start:end])
		posted.Remove(r, at)
		c.traffic.ReceivedMessages++
		if c.spend(size); e.counted&Recv != 0 {
			e.count(flags, false)
		}
		if o == nil {
			e.owner.rx.used--
		} else if o.finish(); o.blocking {
			entry.From = from.handle()
		}
		if b = b[end:]; len(b) == 0 {
			break
		}
	}
	return b
}

func (c *conn) parse(b []byte) {
	link := c.link
	for len(b) > 0 && c.state != closed && c.link == link {
		var err error
		switch {
		case c.stalled != nil:
			c.pause(b)
			return
		case c.left > 0:
			n := min(len(b), c.left)
			if c.filling != nil {
				c.filling.write(b[:n])
			}
			b = b[n:]
			c.passed(n)
		case c.state == dialing:
			b, err = c.readAnswer(b)
		default:
			b, err = c.readFrame(b)
		}
		if err != nil {
			c.end(err)
		}
		b = c.deliver(b)
	}
	if c.stalled != nil && c.state != closed {
		c.pause(nil)
	}
	if c.out.Len()+c.control.Len() > maxUnsent {
		c.end(errno.Protocol.With("the peer does not read the answers that it asks for"))
	}
	if c.leaving {
		c.touch()
	}
}

// Window implements [transport.Handler].
func (c *conn) Window() []byte {
	if c.filling == nil {
		return nil
	}
	return c.filling.window(c.left)
}

// Filled implements [transport.Handler].
func (c *conn) Filled(n int) {
	c.heard = true
	c.read += uint64(n)
	c.passed(n)
}

// passed accounts for n bytes of the payload that is arriving.
func (c *conn) passed(n int) {
	c.left -= n
	if m := c.filling; m != nil {
		if m.got += n; c.left == 0 {
			c.filling = nil
			m.review()
		}
	}
}

// readFrame handles the header at the start of b and returns what follows it.
func (c *conn) readFrame(b []byte) ([]byte, error) {
	f, text, had := &c.frame, b, len(c.partial)
	if had > 0 {
		c.partial = append(c.partial, b[:min(len(b), wire.MaxHeader-had)]...)
		text = c.partial
	}
	var (
		n   int
		err error
	)
	if c.compat == nil {
		n, err = wire.Parse(f, text)
	} else {
		n, err = c.compat.Parse(f, text)
	}
	switch {
	case err != nil:
		return nil, err
	case n > 0 && n <= had:
		return nil, errno.Protocol.With("a header that changed while it was read")
	case n == 0 && had == 0:
		c.partial = append(c.partial, b...)
		fallthrough
	case n == 0:
		return nil, nil
	case had > 0:
		c.partial = c.partial[:0]
	}
	b = b[n-had:]
	if c.state == open && f.Kind <= wire.Offer {
		return c.arrive(f, b)
	}
	return b, c.dispatch(f)
}

// dispatch handles a frame that does not begin a message.
func (c *conn) dispatch(f *wire.Frame) error {
	if (c.state == provisional) != (f.Kind == wire.Confirm) {
		return errno.Protocol.With("a frame out of turn in the handshake")
	}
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
		return c.creditFrame(f)
	case wire.Ask, wire.Tell, wire.Revoke, wire.Release:
		return c.keyFrame(f)
	case wire.Ping:
		c.pinged()
	case wire.Pong:
		return c.ponged(f.ID)
	case wire.Rest, wire.Stay:
		return c.restFrame(f)
	case wire.Confirm:
		c.ep.establish(c)
	case wire.Bye:
		return cmp.Or(c.ponged(f.ID), error(errno.Shutdown))
	default:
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
	case c.mute && f.Kind == wire.Offer:
		// The rest can no longer be asked for. The sender fails it when it reads our Bye.
		skip = true
	case f.Flags&wire.Answer != 0:
		o, err = c.answerTo(f, env.length)
	case f.Flags&wire.Remote != 0:
		o, err = c.serveAccess(f, &env)
	default:
		o, err = c.match(f, &env)
	}
	if err != nil || o == nil && skip {
		c.expect(nil, f.Size)
		return b, err
	}
	if o == nil || o.probe || f.Kind == wire.Offer || len(b) < f.Size {
		c.track(f, &env, o)
		return b, nil
	}
	if f.Size <= len(o.buf.first) {
		copy(o.buf.first, b[:f.Size])
	} else {
		o.buf.write(0, b[:f.Size])
	}
	if f.Flags&wire.WantAck != 0 {
		c.emit(&wire.Frame{Kind: wire.Done, ID: f.ID})
	}
	o.received(&env, c.peer, nil)
	return b[f.Size:], nil
}

// match returns the posted receive for the message whose header is f, or nil.
func (c *conn) match(f *wire.Frame, env *envelope) (*op, error) {
	if need := Recv | env.flags&kindFlags; c.ep.cfg.Caps&need != need {
		return nil, errno.Protocol.With("a kind of message that this endpoint does not receive")
	}
	if c.traffic.ReceivedMessages++; c.compat == nil {
		if err := c.charge(f); err != nil {
			return nil, err
		}
	}
	return c.ep.receiveFor(env, c.peer), nil
}

// moreData handles the header of a chunk.
func (c *conn) moreData(f *wire.Frame) error {
	m, issued := c.w.messages.find(f.ID)
	if m == nil && !issued || m != nil && (m.conn != c || m.whole || !m.cleared || f.Size > m.want-m.got) {
		return errno.Protocol.With("data that was not asked for")
	}
	if m != nil && c.compat != nil && f.Size != m.want {
		return errno.Protocol.With("data of another length than was announced")
	}
	if m != nil { // else its receive was canceled since
		m.undecided = false
	}
	c.expect(m, f.Size)
	return nil
}

// expect directs the next size bytes to m.
func (c *conn) expect(m *inbound, size int) {
	if c.filling, c.left = m, size; size == 0 {
		c.passed(0)
	}
}

func (c *conn) offerHash(id uint64) index.Hash { return index.Of(sys.Address(c), id) }

// withdrawn handles the sender's Abort.
func (c *conn) withdrawn(id uint64) {
	for m := range c.w.messages.listed(c.offerHash(id)) {
		if m.conn == c && m.sender == id && !m.whole {
			recalled := m.lent && c.device != nil
			if m.abandon(errno.ConnAborted.With("the sender canceled")); recalled {
				c.emit(&wire.Frame{Kind: wire.Done, ID: id})
			}
			return
		}
	}
}

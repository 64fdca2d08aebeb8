package ofi

import (
	"errors"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/libfabric"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
)

type conn struct {
	t    *Transport // nil when detached or closed
	h    transport.Handler
	hub  *hub  // likewise, and until the socket is connected
	peer *peer // nil until its hello
	sock transport.Conn

	traits transport.Traits
	dialer bool
	direct bool // it is a device

	endpoint *transport.Counts // for its domain
	domain   *domain           // nil until it is needed

	err  error // why it has ended, if it has
	told bool  // the handler knows

	inDue, inRetry, inWaiting, inAwake list.Node[conn]

	control
	meeting
	sender
	receiver
	doorbell
	parting
	mover
}

// newConn returns one, and how the engine sees it. Anyone on the fabric can try the keys of a device, which are short.
func (t *Transport) newConn(cfg *transport.Config) (*conn, transport.Conn) {
	c := &conn{t: t, direct: t.p.Offloads && cfg.Trusts}
	c.traits = transport.Traits{
		Name: Name, Eager: 256 << 10, Chunk: 1 << 20, Batch: 56 << 10, Costly: true, Volatile: true, Fabric: true, Wary: t.p.Offloads && !cfg.Trusts,
		Descriptor: fabric.Counterpart(t.p.Provider) != "tcp", // which needs a second one, and keeps that
	}
	if cfg.Shared {
		c.endpoint = cfg.Counts
	}
	if c.direct {
		c.traits.Eager = 64 << 10
		return c, device{c}
	}
	return c, c
}

func (c *conn) Traits() transport.Traits { return c.traits }

func (c *conn) Names() (local, remote string) { return c.sock.Names() }

func (c *conn) mark() {
	if c.t != nil {
		c.t.due.Add(&c.inDue, c)
		c.t.rouse()
	}
}

// fail ends c with err, unless that is nil or c has ended.
func (c *conn) fail(err error) {
	if err != nil && c.err == nil {
		c.err = err
		c.mark()
	}
}

func (c *conn) usable() bool { return c.up && c.err == nil && c.ended == nil }

// serve does all that is due.
func (c *conn) serve() {
	for c.t != nil && c.finished.Len() > 0 {
		c.finished.Pop().Done()
	}
	if c.t != nil && c.err == nil && c.ended != nil {
		c.finish()
	}
	switch {
	case c.t == nil || c.told:
	case c.err != nil:
		c.told = true
		c.t.retry.Drop(&c.inRetry)
		c.h.Closed(c.err)
	case c.usable():
		if c.launch(); c.blocked && c.hasRoom() {
			c.blocked = false
			c.h.Writable()
		}
	}
}

// resume tries again what the provider or the pool has had no room for.
func (c *conn) resume() {
	if c.t.retry.Drop(&c.inRetry); c.err != nil || c.ended != nil {
		return
	}
	if c.owesSignal {
		c.signal()
	}
	if c.up && c.stalled != nil && c.post(c.stalled) || c.starved && len(c.hub.free) > 0 {
		c.starved = false
		c.mark()
	}
	if c.launch(); c.starved {
		c.again()
	}
}

// again has resume called in each poll.
func (c *conn) again() {
	if !c.t.retry.Has(&c.inRetry) {
		c.t.retry.PushFront(&c.inRetry, c) // behind a walk that is under way
		c.t.await(c)
	}
}

// start posts o to the peer. If it does not, c has failed or will be resumed.
func (c *conn) start(o *op) bool {
	o.conn, o.to, o.Peer = c, c.peer, c.peer.handle
	if o.posted = c.accepted(c.hub.Post(&o.Op)); o.posted {
		o.to.ops++
		c.t.stir() // for its completion
	}
	return o.posted
}

// accepted acts on the provider's answer to an operation.
func (c *conn) accepted(err error) bool {
	if err != nil && errors.Is(err, errno.Again) {
		c.again()
	} else {
		c.fail(err)
	}
	return err == nil
}

// needsProgress reports whether the provider has work of c's that it may do only while it is polled.
func (c *conn) needsProgress() bool {
	return c.sending > 0 || c.pieces.Len() > 0 || c.t.retry.Has(&c.inRetry) || c.expects() || !c.up && c.peer != nil
}

// tick is called now and then while c waits, and reports whether it still does.
func (c *conn) tick(period time.Duration) bool {
	switch {
	case c.err != nil:
		return false
	case c.ended != nil:
		c.awaitLastWords(period)
	case !c.up && c.peer != nil:
		c.awaitProof(period)
	case c.needsProgress() || c.acked != c.sent:
		c.prompt(period)
	default:
		return false
	}
	return true
}

// abilities returns what this end's device does for c.
func (c *conn) abilities() libfabric.Access {
	if !c.direct {
		return 0
	}
	return c.hub.Offloaded
}

//go:build !portable

package verbs

import (
	"cmp"
	"errors"
	"io"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
)

// A phase is how far a connection is toward its end.
type phase uint8

const (
	open      phase = iota
	lingering       // closed, and waits until the peer's device has what was written
	draining        // has hung up, and waits until nothing more can arrive
	freed
)

type conn struct {
	t    *Transport // nil once freed, and while it is between two
	h    transport.Handler
	node list.Node[conn]
	task task

	realm         *realm // of its latest attempt to connect
	local, remote string
	dial          *dial // nil for a plain accepted connection
	link

	phase   phase
	err     error // why it has ended, if it has
	silent  bool  // that was only the lack of an answer, which a hang-up would explain
	garbled bool  // the peer has broken the protocol
	told    bool  // the handler knows

	// home is where a detached connection stays that shares its receive context. Only whoever
	// holds the connection uses this field.
	home  *loop.Loop
	timer loop.Timer
	ring  func() // is timeout
}

// A link is what one attempt to connect has made.
type link struct {
	out, in   leg  // dialed and accepted; only XRC has both
	entered   bool // it holds its realm
	rxContext *rxContext
	key       uint32  // in the receive context
	qp        rdma.QP // nil with XRC
	xrc       *xrc
	alarm     *alarm
	reads     int  // how many the peer's device takes at a time
	calling   bool // iWARP is yet to tell the outcome, and closing the ID would wait for that
	ready     bool // something may arrive
	up        bool
	broken    bool // hanging up has broken qp

	admission
	credit
	sendQueue
	mover
	prober
	windows list.List[window]
}

var (
	_ transport.Device  = (*conn)(nil)
	_ transport.Builder = (*conn)(nil)
)

func (t *Transport) newConn(h transport.Handler) *conn {
	c := &conn{t: t, h: h}
	c.task.run, c.ring = c.serve, c.timeout
	t.conns.Push(&c.node, c)
	return c
}

func (*conn) Traits() transport.Traits {
	return transport.Traits{Name: Name, Eager: 64 << 10, Chunk: 64 << 10, Volatile: true}
}

func (c *conn) Names() (local, remote string) { return c.local, c.remote }

// locate learns the device and the names from a resolved or requested ID, and enters a realm there.
func (c *conn) locate(id rdma.ID, realm realmKey) (err error) {
	local, remote := id.Names()
	c.local, c.remote = local.String(), remote.String()
	c.realm, err = c.t.p.realm(id, realm)
	c.entered = err == nil
	return err
}

// makeQP readies c to receive on a queue pair of its own.
func (c *conn) makeQP(id rdma.ID, shared bool) error {
	s, err := c.t.rxContext(c.realm, shared, false)
	if err != nil {
		return err
	}
	c.rxContext = s
	cfg := rdma.QPConfig{Type: rdma.RC, CQ: s.cq, SRQ: s.srq, SendDepth: sendDepth, Inline: c.realm.budget.inline()}
	if !s.shared() {
		cfg.RecvDepth = ownRecvs
	}
	if c.qp, err = c.realm.NewQP(cfg); err != nil {
		return c.realm.explain(err)
	}
	if c.inline = c.qp.Inline(); !s.shared() {
		s.to = c.qp
	}
	if err := c.watch(id, c.qp); err != nil {
		return err
	}
	if err := id.Init(c.qp); err != nil {
		return err
	}
	if err := cmp.Or(c.takeSink(), c.pinProbed()); err != nil {
		return err
	}
	return s.seat(c, c.qp.Number())
}

// start lets c write, if all of it is connected.
func (c *conn) start() {
	if !c.up && (c.xrc == nil || c.xrc.sending && c.xrc.receiving) {
		c.up, c.credits = true, c.credits+baseWindow
		c.mark()
	}
}

func (c *conn) usable() bool { return c.up && c.err == nil && c.phase == open }

func (c *conn) mark() {
	if c.t != nil {
		c.t.mark(&c.task)
	}
}

// fail ends c with err, unless that is nil or c has ended.
func (c *conn) fail(err error) {
	if err != nil && (c.err == nil || c.silent && errors.Is(err, io.EOF)) {
		c.err, c.silent = err, false
		c.mark()
	}
}

func statusError(s rdma.Status) error { return errno.ConnReset.With(s.String()) }

func (c *conn) failWith(s rdma.Status) {
	// While iWARP connects, the event that follows says why it has failed.
	if c.err == nil && !c.calling {
		if s == rdma.Flushed && c.realm.info.IWARP {
			c.fail(io.EOF) // the end of the TCP connection flushes, and may be told later
		} else {
			c.fail(statusError(s))
		}
		c.silent = s == rdma.RetryExceeded || s == rdma.Flushed
	}
}

func (c *conn) garble(err error) {
	c.garbled = true
	c.fail(err)
}

// serve does all that is due, and alone calls the handler.
func (c *conn) serve() {
	if c.xrc != nil {
		c.followXRCQP()
	}
	if c.phase != open {
		c.windDown()
		return
	}
	if c.silent && !c.told {
		c.rxContext.drain()
		c.pollEvents()
	}
	for c.h != nil && c.finished.Len() > 0 {
		c.finished.Pop().Done()
	}
	for c.h != nil && c.inbox.Len() > 0 {
		s, b := c.rxContext, c.inbox.Pop()
		c.h.Receive(b.data[headerSize:b.size])
		c.unread--
		s.recycle(b)
	}
	switch {
	case c.h == nil || c.told:
	case c.err != nil:
		c.told = true
		c.h.Closed(c.err)
	case c.up:
		c.launch()
		if c.blocked && c.credits > 0 && c.room() > 0 {
			c.blocked, c.tellBelow = false, 0
			c.h.Writable()
		} else if c.unacked < c.tellBelow {
			c.tellBelow = 0
			c.h.Writable()
		}
		if c.h != nil {
			c.notify()
		}
	}
}

package udp

import (
	"errors"
	"io"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/udp/reliable"
	"github.com/weft-fabric/weft/internal/wire"
)

// An idle connection sends an Ack after minIdle, and then at gaps that double up to
// maxIdle. A live peer ignores it. For a dead one the network or its successor says
// so, as a kernel would of a TCP connection. It also keeps a NAT's entry.
const minIdle, maxIdle = 50 * time.Millisecond, 15 * time.Second

var (
	errReset   = errno.ConnReset.With("the peer no longer has the connection")
	errStays   = errno.Invalid.With("the connection shares its listener's socket")
	errWatch   = errno.NoMemory.With("the socket cannot be watched")
	errTooLong = errno.MessageSize.With("the datagram is too long for the path")
)

type conn struct {
	reliable.Stream
	t *Transport // nil when detached or forgotten
	s *mux
	h transport.Handler // nil when detached or closed

	provider string
	id       uint64
	path     path
	local    netip.AddrPort
	name     netip.AddrPort // the peer's, whatever port it has moved to
	mtu      int
	terms    wire.Terms // ours
	seal     *seal      // nil while packets go in the clear

	dial   *dial // set until connected
	call   call  // what an accepted one answers
	stays  bool  // on its socket when detached
	alone  bool  // the dialer has no other connection on its socket
	gone   *atomic.Bool
	broken error // why it could not be detached

	heard            bool // a packet of the stream has come
	blocked, touched bool
	resent           uint64 // of the stream's count, what has been passed on

	timer   loop.Timer
	onTimer func()        // expire, bound once
	dueAt   time.Duration // of the timer
	sentAt  time.Duration
	idle    time.Duration
	leaving
}

var _ transport.Builder = (*conn)(nil)

func (t *Transport) now() reliable.Time { return t.loop.Clock() + 1 }

// arrival returns when the present batch of packets was read.
func (t *Transport) arrival() reliable.Time {
	if t.readAt == 0 {
		t.readAt = t.now()
	}
	return t.readAt
}

func (c *conn) Traits() transport.Traits {
	// A batch is one burst for the kernel. The receiver works on it, and confirms it, while the next is made.
	return transport.Traits{Name: c.provider, Eager: 256 << 10, Chunk: 1 << 20, Batch: 56 << 10, Costly: true, Volatile: true}
}

func (c *conn) Names() (local, remote string) {
	if !c.name.IsValid() {
		return "", ""
	}
	return c.local.String(), c.name.String()
}

// CountIn implements [transport.Counting].
func (c *conn) CountIn(counts *transport.Counts) {
	if c.s.private {
		c.s.counts = counts
	}
}

func (c *conn) join(s *mux) {
	c.s, s.conns[c.id], c.terms.Window = s, c, s.sock.window
	c.Join(&s.crowd)
	s.users++
}

// survey learns our address and the packet size for the route to the peer.
func (c *conn) survey(s *socket) error {
	bound := s.addr
	from := bound.Addr()
	if c.path.local.IsValid() {
		from = c.path.local
	}
	local, mtu, err := route(from, c.path.peer)
	if err != nil {
		return err
	}
	if c.mtu > 0 {
		mtu = min(mtu, c.mtu)
	}
	if s.lane != nil {
		longest, _ := s.lane.Limits()
		mtu = min(mtu, longest)
	}
	c.terms.Packet = max(Payload(mtu, c.path.peer.Addr()), wire.MinPacket)
	if !c.name.IsValid() || c.dial != nil {
		c.local, c.name = netip.AddrPortFrom(local, bound.Port()), c.path.peer
	}
	return nil
}

func (c *conn) start(peer wire.Terms, rtt time.Duration) {
	peer.Packet = min(peer.Packet, c.terms.Packet)
	c.Init(peer, c.terms.Window, rtt, &c.t.budget, &c.s.crowd)
	c.onTimer, c.sentAt, c.idle = c.expire, c.t.now(), minIdle
	c.schedule()
}

// handle takes a packet that has c's id, and reports false if it is a stray all the same.
func (c *conn) handle(p *wire.Packet, from path) bool {
	// A listener may move the connection to another port: once or, since a sealed packet
	// can be passed on from anywhere, to wherever the newest came from.
	mayMove := c.path.peer == c.name
	switch {
	case c.seal == nil && p.Kind != wire.PacketSealed:
	case c.seal != nil && p.Kind == wire.PacketSealed:
		var genuine bool
		if genuine, mayMove = c.seal.open(p); !genuine {
			return false
		}
	case p.Kind == wire.PacketReset:
		c.doubt()
		return false
	default:
		return false
	}
	if from.peer != c.path.peer {
		if !mayMove || c.id&1 == 0 || c.dial != nil || from.peer.Addr() != c.name.Addr() || p.Kind < wire.PacketData {
			return false
		}
		c.path.peer = from.peer
	}
	switch {
	case c.dial != nil:
		return c.answered(p)
	case p.Kind == wire.PacketReset:
		c.fail(errReset)
		return true
	case p.Kind < wire.PacketData:
		return false
	case c.h == nil && !c.closed:
		return true // it will come again once c has been adopted
	}
	b, err := c.Handle(c.t.arrival(), p)
	if err != nil {
		c.fail(err)
		return true
	}
	if c.heard = true; !c.touched {
		c.touched = true
		c.t.touched = append(c.t.touched, c)
	}
	if len(b) > 0 {
		c.h.Receive(b)
	}
	for b = c.Next(); b != nil; b = c.Next() {
		c.h.Receive(b)
	}
	return true
}

// serve does what a batch of packets has made due.
func (c *conn) serve() {
	if c.t == nil {
		return
	}
	if c.IsDue(c.t.arrival()) {
		c.transmit()
	} else {
		c.schedule()
	}
	switch {
	case c.closed:
		c.linger()
	case c.Ended():
		c.fail(errReset)
	case c.blocked && c.Room() > 0:
		c.blocked = false
		c.h.Writable()
	}
}

// noticed takes the network's word on a packet: an error, or nil if it was too long.
func (c *conn) noticed(err error) {
	switch {
	case err == nil:
		c.shrink()
	case c.dial != nil:
		c.tryNext(err)
	case errno.Of(err) == errno.ConnRefused:
		c.refused()
	}
	// Other troubles may pass.
}

func (c *conn) shrink() {
	if c.dial == nil && c.survey(c.s.sock) == nil {
		c.Shrink(c.t.now(), c.terms.Packet)
	}
}

// fail ends c, to whose peer nothing more can be sent. If that has had all that
// was, it has only closed.
func (c *conn) fail(err error) {
	h := c.h
	if errors.Is(err, errReset) && c.Delivered() {
		err = io.EOF
	}
	if c.abort(err); h != nil {
		h.Closed(err)
	}
}

func (c *conn) Write(head, body []byte) int { return c.write(head, body, false) }

// Lend implements [transport.Borrower].
func (c *conn) Lend(head, body []byte) int { return c.write(head, body, true) }

// Reserve implements [transport.Builder], whose Commit is the stream's.
func (c *conn) Reserve(n int) []byte {
	if c.dial != nil || c.t == nil {
		return nil
	}
	return c.Stream.Reserve(n)
}

func (c *conn) write(head, body []byte, lent bool) int {
	if c.dial != nil || c.t == nil {
		return 0
	}
	n := c.Stream.Write(head)
	if n == len(head) && lent {
		n += c.Stream.Lend(body)
	} else if n == len(head) {
		n += c.Stream.Write(body)
	}
	c.blocked = n < len(head)+len(body)
	c.transmit()
	return n
}

// transmit sends all that is due.
func (c *conn) transmit() {
	now, out := c.t.now(), c.s.sock.outbox(c.path)
	for more := true; more; {
		for more && out.fits(c.PacketSize()) {
			if more = c.pack(out, c.PacketSize(), func(b []byte) []byte { return c.Append(now, b, c.id^1) }); more {
				c.sentAt, c.idle, more = now, minIdle, c.HasMore()
			}
		}
		// Any other failure is a loss like the network's.
		if err := out.flush(); err != nil && errors.Is(err, errTooLong) {
			c.shrink()
		}
	}
	if out.release(); c.Resent > c.resent {
		c.s.counts.Add(0, c.Resent-c.resent)
		c.resent = c.Resent
	}
	c.schedule()
}

func (c *conn) sendAck() {
	c.sendOne(func(b []byte) []byte { return c.AppendAck(c.sentAt, b, c.id^1) })
}

func (c *conn) sendOne(appendTo func([]byte) []byte) {
	out := c.s.sock.outbox(c.path)
	c.pack(out, wire.MinPacket, appendTo)
	_ = out.flush()
	out.release()
}

// schedule has the timer fire no later than it is needed.
func (c *conn) schedule() {
	at := c.sentAt + c.idle
	if due := c.Deadline(); due != 0 {
		at = min(at, due)
	}
	if !c.timer.Running() || at < c.dueAt {
		c.dueAt = at
		c.t.loop.After(&c.timer, at-c.t.now(), c.onTimer)
	}
}

func (c *conn) expire() {
	if now := c.t.now(); now >= c.sentAt+c.idle {
		c.sentAt, c.idle = now, min(2*c.idle, maxIdle)
		if c.Trim(); c.id&1 == 0 && !c.heard {
			c.welcome() // the dialer may not know the id yet
		} else {
			c.sendAck()
		}
	}
	if c.transmit(); c.closed {
		c.linger()
	}
}

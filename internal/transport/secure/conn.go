package secure

import (
	"crypto/tls"
	"errors"
	"math"
	"net"
	"os"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// maxRecord is the most that TLS puts in one record.
	maxRecord = 16 << 10
	// sealAhead is how much is encrypted for one write to the connection below.
	sealAhead = 4 * maxRecord
	// maxQueued bounds what a peer can make us hold: its handshake, or our replies.
	maxQueued = 1 << 20
)

type stage uint8

const (
	unbegun stage = iota
	shaking
	inRecords
	passing // the connection below has the bytes as they are
)

// A conn is the connection that the engine sees.
type conn struct {
	transport.Conn // the one below

	// The handshake's goroutine reads these, and the pipe has a lock.
	guard  *Guard
	dialer bool
	host   string
	pipe   pipe

	loop         *loop.Loop // nil when detached or closed
	h            transport.Handler
	stage, after stage
	encrypted    bool
	session      *tls.Conn
	clear        wire.HelloReader // of a peer that begins without TLS

	heard   bool
	blocked bool  // the connection below has refused some bytes
	lost    error // why it has ended
}

// below is a conn as the handler of the connection below.
type below conn

func (c *conn) setInner(inner transport.Conn) {
	switch c.Conn = inner; inner.(type) {
	case transport.Sealer:
		c.after, c.encrypted = passing, true
	case transport.Direct:
		c.after = passing
	default:
		c.after, c.encrypted = inRecords, true
	}
}

func (c *conn) flush() {
	if !c.blocked {
		c.blocked = !c.pipe.drain(c.Conn.Write)
	}
}

// read hands on all that can be decrypted.
func (c *conn) read() {
	opened := buffer.Get(maxRecord)
	defer opened.Release()
	for l := c.loop; c.loop == l; {
		window := c.h.Window()
		into := window
		if len(into) == 0 {
			into = opened.B
		}
		n, err := c.session.Read(into)
		if n > 0 && len(window) > 0 {
			c.h.Filled(n)
		} else if n > 0 {
			c.h.Receive(into[:n])
		}
		if err == nil && n < len(into) && c.loop == l && c.pipe.isSpent() {
			c.flush() // a read that finds nothing would cost as much as one that does
			return
		}
		if err == nil || c.loop != l {
			continue
		}
		if c.flush(); !errors.Is(err, os.ErrDeadlineExceeded) {
			c.fail(err)
		}
		return
	}
}

func (c *conn) Write(head, body []byte) int {
	switch {
	case c.blocked || c.stage < inRecords:
		return 0
	case c.stage == passing:
		return c.Conn.Write(head, body)
	}
	total := len(head) + len(body)
	for sealed := 0; !c.blocked && len(head)+len(body) > 0; {
		n, err := c.seal(head, body)
		if err != nil {
			return 0 // after an alert, which reading reports
		}
		head, body = head[min(n, len(head)):], body[max(n-len(head), 0):]
		if sealed += n; sealed >= sealAhead || len(head)+len(body) == 0 {
			sealed = 0
			c.flush()
		}
	}
	return total - len(head) - len(body)
}

// Lend implements [transport.Borrower], for a connection below that does. That one encrypts by itself.
func (c *conn) Lend(head, body []byte) int {
	if below, ok := c.Conn.(transport.Borrower); ok && c.stage == passing && !c.blocked {
		return below.Lend(head, body)
	}
	return c.Write(head, body)
}

// Reclaim implements [transport.Borrower].
func (c *conn) Reclaim(n int) {
	if below, ok := c.Conn.(transport.Borrower); ok {
		below.Reclaim(n)
	}
}

// Reserve implements [transport.Builder], like Lend.
func (c *conn) Reserve(n int) []byte {
	if below, ok := c.Conn.(transport.Builder); ok && c.stage == passing && !c.blocked {
		return below.Reserve(n)
	}
	return nil
}

// Commit implements [transport.Builder].
func (c *conn) Commit(n int) {
	if below, ok := c.Conn.(transport.Builder); ok {
		below.Commit(n)
	}
}

// seal makes one record of the start of head and body.
func (c *conn) seal(head, body []byte) (int, error) {
	if len(head) == 0 {
		return c.session.Write(body[:min(len(body), maxRecord)])
	}
	joined := buffer.Get(min(len(head)+len(body), maxRecord))
	defer joined.Release()
	copy(joined.B[copy(joined.B, head):], body)
	return c.session.Write(joined.B)
}

// AtRisk implements [transport.Keeper]. Records are longer than what they hold.
func (c *conn) AtRisk() (n int, tells bool) {
	if keeper, ok := c.Conn.(transport.Keeper); ok && !c.blocked {
		return keeper.AtRisk()
	}
	return math.MaxInt, false
}

func (c *conn) Traits() transport.Traits {
	traits := c.Conn.Traits()
	traits.Encrypted = c.encrypted
	return traits
}

func (c *conn) Detach() {
	c.loop = nil
	c.Conn.Detach()
}

// Close sends no alert, since the engine has taken its own leave.
func (c *conn) Close() {
	c.loop, c.session = nil, nil // its peer's messages may keep c for long
	c.pipe.end(net.ErrClosed)
	c.Conn.Close()
}

func (b *below) Receive(data []byte) {
	c := (*conn)(b)
	if c.stage == passing {
		c.h.Receive(data)
		return
	}
	first := !c.heard && len(data) > 0
	if c.heard = c.heard || first; first && wire.BeginsHello(data[0]) || c.clear.Begun() {
		c.unguarded(data)
		return
	}
	if c.stage == unbegun {
		c.begin()
	}
	if c.stage == inRecords {
		// Package tls copies what it reads, so only what it leaves need be queued.
		c.pipe.lent = data
		c.read()
		data, c.pipe.lent = c.pipe.lent, nil
	}
	if c.pipe.feed(data) > maxQueued+len(data) && c.loop != nil {
		c.h.Closed(errno.Protocol.With("the peer sends more than TLS can take"))
	}
}

func (b *below) Window() []byte {
	if b.stage == passing {
		return b.h.Window()
	}
	return nil
}

func (b *below) Filled(n int) { b.h.Filled(n) }

func (b *below) Writable() {
	c := (*conn)(b)
	if c.blocked = false; c.stage == unbegun && c.dialer {
		c.begin()
	}
	if c.flush(); c.stage >= inRecords && !c.blocked {
		c.h.Writable()
	}
}

// Doubt implements [transport.Doubter].
func (b *below) Doubt() {
	if h, ok := b.h.(transport.Doubter); ok {
		h.Doubt()
	}
}

// Closed lets TLS finish with what has arrived, which may say why.
func (b *below) Closed(err error) {
	c := (*conn)(b)
	if c.stage == unbegun || c.stage == passing {
		c.h.Closed(err)
		return
	}
	c.lost, c.blocked = err, true
	c.Conn.Close()
	if c.pipe.end(err); c.stage == inRecords {
		c.read()
	}
}

package sim

import (
	"io"
	"time"

	"github.com/weft-fabric/weft/internal/transport"
)

// A conn is one end of a connection.
type conn struct {
	w             *World
	process       *Process
	t             *Transport // nil while detached, and once closed
	h             transport.Handler
	local, remote string
	peer          *conn // nil while dialing
	closed        bool
	rail          int

	in        pipe
	heldUntil time.Duration // nothing is heard from the peer before
	spare     int           // bytes that Write takes whatever else holds

	blocked    bool // by a short write, or the dial
	writableAt time.Duration

	room  []byte // what Reserve has returned, until Commit
	built []byte // has been committed, and waits for a Write

	exports [][]byte
	guard   uint64
}

func (w *World) newConn(p *Process, local, remote string) *conn {
	c := &conn{w: w, process: p, local: local, remote: remote, rail: railOf(remote)}
	w.conns = append(w.conns, c)
	return c
}

func (c *conn) Traits() transport.Traits      { return c.w.Net.Traits }
func (c *conn) Names() (local, remote string) { return c.local, c.remote }

func (c *conn) Write(head, body []byte) int {
	if c.t == nil {
		panic("sim: a write to a connection that is closed or detached")
	}
	if c.room != nil {
		panic("sim: a write between Reserve and Commit")
	}
	if c.pushBuilt(); c.blocked || c.process.dead {
		return 0
	}
	w, out, total := c.w, &c.peer.in, len(head)+len(body)
	if c.peer.gone() && !w.Net.Traits.Durable {
		c.in.reset(w.arrival(), w.arrival())
	}
	n := min(total, max(w.Net.Capacity-out.size, 0))
	if n > 0 && w.chance(w.Net.ShortWrite) {
		n = w.part(n) - 1
	}
	if total <= c.spare {
		n, c.spare = total, c.spare-total
	} else {
		c.spare = 0
	}
	if n < total {
		c.blocked, c.writableAt = true, w.arrival()
	}
	// After a reset the bytes go nowhere, but the writer cannot know yet.
	if w.moved++; n > 0 && out.end == nil {
		fromHead := min(n, len(head))
		out.push(head[:fromHead], body[:n-fromHead], w.arrival())
	}
	return n
}

func (c *conn) gone() bool { return c.closed || c.process.dead }

func (c *conn) writable() time.Duration {
	if c.blocked && (c.peer == nil || c.peer.in.size < c.w.Net.Capacity) {
		return c.writableAt
	}
	return never
}

func (c *conn) due() time.Duration {
	if c.t == nil || c.process.dead {
		return never
	}
	return max(min(c.in.due(), c.writable()), c.heldUntil)
}

func (c *conn) serve() {
	now := c.w.now
	switch readable := c.in.due() <= now; {
	case c.peer == nil:
		c.connect()
	case c.writable() <= now && (!readable || c.w.chance(50)):
		c.blocked = false
		c.h.Writable()
	case c.in.size == 0:
		if c.h.Closed(c.in.end); !c.closed {
			panic("sim: a handler left its connection open after the end")
		}
	default:
		c.read()
	}
}

func (c *conn) read() {
	w := c.w
	_, n := c.in.arrived(w.now)
	if w.chance(w.Net.Split) {
		n = w.part(n)
	}
	if c.in.size >= w.Net.Capacity {
		c.peer.writableAt = w.arrival()
	}
	if window := c.h.Window(); len(window) > 0 && w.chance(50) {
		c.in.read(min(n, len(window)), func(b []byte) { c.h.Filled(copy(window, b)) })
	} else {
		c.in.read(n, c.h.Receive)
	}
}

func (c *conn) Detach() {
	if c.t != nil {
		c.t.remove(c)
		c.t, c.h = nil, nil
	}
}

func (c *conn) Close() {
	c.pushBuilt()
	clear(c.room) // Leaks looks whether it stays so
	if c.Detach(); !c.gone() && c.peer != nil {
		c.hangUp()
	}
	c.closed = true
}

func (c *conn) hangUp() {
	if w := c.w; c.in.size > 0 && !w.Net.Traits.Durable {
		c.peer.in.reset(w.arrival(), w.arrival())
	} else {
		c.peer.in.finish(w.arrival(), io.EOF)
	}
}

package ofi

import (
	"github.com/weft-fabric/weft/internal/libfabric"
	"github.com/weft-fabric/weft/internal/memory"
)

const (
	// No datagram is sent while the peer has yet to confirm window of them, or windowBytes. That bounds what waits
	// there, in the provider or for its turn.
	window, windowBytes = 64, 8 << 20
	// sendBytes bounds the buffers of one connection that the provider has, unless that leaves fewer than minSends.
	sendBytes, minSends = 1 << 20, 4
)

// A sender is the outgoing half.
type sender struct {
	sent, acked uint32        // counts of datagrams
	sizes       [window]int32 // of those between, by number
	unconfirmed int           // their sum
	sending     int           // those that have yet to complete
	stalled     *op           // counts as sent, but the provider has yet to take it
	blocked     bool          // the handler is to be told Writable
	starved     bool          // the pool could not grow
	owesSignal  bool
}

func (c *conn) hasRoom() bool {
	return c.stalled == nil && !c.starved && c.sent-c.acked < window && c.unconfirmed < windowBytes && c.sending < min(max(sendBytes/c.body, minSends), window)
}

// Write takes one datagram also from a listener whose fabric has yet to be proven, for its answer.
func (c *conn) Write(head, body []byte) int {
	total, n := len(head)+len(body), 0
	for n < total && c.peer != nil && (c.up || !c.dialer) && c.err == nil && c.ended == nil && c.hasRoom() {
		o := c.claim()
		if o == nil {
			break
		}
		at := c.hub.Prefix + headerSize
		room := o.buffer[at : at+c.body]
		first := copy(room, head)
		second := copy(room[first:], body)
		head, body, n = head[first:], body[second:], n+first+second
		c.address(o, first+second)
		c.sizes[c.sent%window], c.unconfirmed = int32(first+second), c.unconfirmed+first+second
		if c.sent++; c.up {
			c.post(o)
		} else {
			c.stalled = o
		}
		c.keep(room[:first+second])
		c.wake()
	}
	c.blocked = c.blocked || n < total
	return n
}

// claim returns an op, or nil if c has to wait for one.
func (c *conn) claim() *op {
	o, err := c.hub.take()
	if err != nil {
		c.starved = true
		c.again()
	}
	return o
}

// address makes o a datagram with n bytes of the stream.
func (c *conn) address(o *op, n int) {
	h := header{token: c.heard.token, got: c.got}
	if n > 0 {
		h.number = c.sent
	} else if c.dialer && !c.up {
		h.number = probe
	}
	h.put(o.buffer[c.hub.Prefix:])
	o.Verb, o.Local = libfabric.Send, memory.Run{Host: o.buffer[:c.hub.Prefix+headerSize+n]}
	c.confirmed, c.confirmedAt = c.got, c.read
}

// post sends the next datagram of the stream, or else stalls it.
func (c *conn) post(o *op) bool {
	if c.stalled = nil; !c.transmit(o) {
		c.stalled = o
	}
	return c.stalled == nil
}

// transmit reports whether the provider has taken o.
func (c *conn) transmit(o *op) bool {
	switch b := o.Local.Host; {
	case len(b) > c.hub.MaxInject:
		if !c.start(o) {
			return false
		}
		c.sending++
	case !c.accepted(c.hub.Inject(b, c.peer.handle)):
		return false
	default:
		c.hub.give(o)
	}
	return true
}

// signal sends a datagram without bytes of the stream: a probe, the answer to one, or a confirmation.
func (c *conn) signal() {
	if c.owesSignal = true; c.sending >= 2*window {
		return // the end of one of those brings it back
	}
	if o := c.claim(); o != nil {
		if c.address(o, 0); c.transmit(o) {
			c.owesSignal = false
			c.t.await(c)
		} else {
			c.hub.give(o)
		}
	}
}

func (c *conn) sendEnded() {
	if c.sending--; c.blocked {
		c.mark()
	}
	if c.owesSignal {
		c.again()
	}
}

// confirm handles the peer's count of our datagrams, which an earlier one may have passed.
func (c *conn) confirm(got uint32) error {
	switch news := int32(got - c.acked); {
	case news > int32(c.sent-c.acked):
		return errOutOfTurn
	case news > 0:
		for ; c.acked != got; c.acked++ {
			c.unconfirmed -= int(c.sizes[c.acked%window])
		}
		if c.unanswered = 0; c.blocked {
			c.mark()
		}
	}
	return nil
}

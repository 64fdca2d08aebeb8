//go:build !portable

package verbs

import "github.com/weft-fabric/weft/internal/rdma"

func (c *conn) Write(head, body []byte) int {
	total, n := len(head)+len(body), 0
	if !c.usable() {
		c.blocked = true
		return 0
	}
	for n < total && c.credits > 0 {
		b := c.claim()
		if b == nil {
			break
		}
		var h header
		if c.credits--; c.credits == 0 {
			h.flags = flagHungry
		}
		c.stamp(h, b)
		first := copy(b.data[headerSize:], head)
		second := copy(b.data[headerSize+first:], body)
		head, body, n = head[first:], body[second:], n+first+second
		c.add(rdma.Send{Op: rdma.OpSend, Data: b.data[:headerSize+first+second], Key: b.key}, request{buffer: b, stream: first + second})
	}
	c.unacked += n
	c.post(c.asked)
	if c.asked = false; n < total {
		c.blocked = true
	}
	return n
}

// AtRisk implements [transport.Keeper]. The next Write asks for its completion at once,
// since whoever wants to know of one tends to of the next.
func (c *conn) AtRisk() (n int, tells bool) {
	if c.asked = true; c.unacked > 0 && c.usable() {
		c.signal()
		c.post(false)
		c.tellBelow = c.unacked
	}
	return c.unacked, true
}

// say sends a message without bytes of the stream, if there is room.
func (c *conn) say(h header) bool {
	b := c.claim()
	if b != nil {
		c.stamp(h, b)
		c.add(rdma.Send{Op: rdma.OpSend, Data: b.data[:headerSize], Key: b.key}, request{buffer: b})
	}
	c.post(false)
	return b != nil
}

// notify sends a notice if the peer is running short. The peer renews the place for it
// with its next message, which the notice lets it send, so neither waits for ever.
func (c *conn) notify() {
	if c.narrow(); 2*c.promised < c.window && c.earned() > 0 && !c.notifying && c.err == nil {
		c.notifying = c.say(header{flags: flagNotice})
	}
}

// touch notes that c may have more than an idle connection needs.
func (c *conn) touch() {
	c.active = true
	c.watchIdle()
}

func (c *conn) watchIdle() {
	if !c.timer.Running() && c.phase == open {
		c.t.loop.After(&c.timer, restAfter, c.ring)
	}
}

// rest gives back the credits and buffers that c has not used of late.
func (c *conn) rest() {
	if c.active {
		c.active = false
		c.watchIdle()
		return
	}
	if c.rxContext.trim(); !c.up || c.err != nil {
		return
	}
	if c.credits > baseWindow {
		// One credit pays for the message.
		if !c.say(header{flags: flagResting, returned: uint8(c.credits - 1 - baseWindow)}) {
			c.watchIdle()
			return
		}
		c.credits = baseWindow
	}
	if c.held > 0 {
		c.signal()
		c.post(false)
	}
}

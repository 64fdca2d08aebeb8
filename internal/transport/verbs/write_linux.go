//go:build !portable

package verbs

import (
	"slices"

	"github.com/weft-fabric/weft/internal/rdma"
)

// Reserve implements [transport.Builder]. The room is in the registered buffer of a message, which takes its credit now.
// It is never a buffer that c is sure of, since a transfer may need that before the next Write.
func (c *conn) Reserve(n int) []byte { return c.reserve(n, false) }

func (c *conn) reserve(n int, sure bool) []byte {
	if !c.usable() || n > bufferSize-headerSize {
		return nil
	}
	if len(c.built) == 0 || n > bufferSize-c.built[len(c.built)-1].size {
		if c.credits == 0 {
			return nil
		}
		b := c.tryClaim(sure)
		if b == nil {
			return nil
		}
		b.size, c.built, c.credits = headerSize, append(c.built, b), c.credits-1
	}
	b := c.built[len(c.built)-1]
	return b.data[b.size:]
}

// Commit implements [transport.Builder].
func (c *conn) Commit(n int) {
	c.built[len(c.built)-1].size += n
	c.unacked += n
}

func (c *conn) Write(head, body []byte) int {
	if !c.usable() {
		c.blocked = true
		return 0
	}
	n := c.copyIn(head)
	if n == len(head) {
		n += c.copyIn(body)
	}
	short := n < len(head)+len(body)
	if c.addBuilt(len(c.built)); short && c.credits > 0 || c.waiting.Len() > 0 || c.room() <= 0 {
		c.signal() // something waits for a buffer, or there is no room to ask later
	}
	c.post(c.asked)
	c.asked, c.blocked = false, c.blocked || short
	return n
}

func (c *conn) copyIn(b []byte) (n int) {
	for n < len(b) {
		some := copy(c.reserve(1, true), b[n:])
		if some == 0 {
			break
		}
		c.Commit(some)
		n += some
	}
	return n
}

// addBuilt puts the first n of the messages that have been built in the batch.
func (c *conn) addBuilt(n int) {
	for i, b := range c.built[:n] {
		var h header
		if i == len(c.built)-1 && c.credits == 0 {
			h.flags = flagHungry
		}
		c.stamp(h, b)
		c.add(rdma.Send{Op: rdma.OpSend, Data: b.data[:b.size], Key: b.key}, request{buffer: b, stream: b.size - headerSize})
	}
	c.built = slices.Delete(c.built, 0, n)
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

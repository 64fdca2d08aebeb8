//go:build !portable

package verbs

import (
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
)

const (
	// A window is how many messages a peer may have on their way or unread.
	baseWindow, maxWindow = 2, 64
	growth                = 4
	// restAfter is how long a sender is idle, or twice that, before it gives back its surplus.
	restAfter = 100 * time.Millisecond
)

// credit is a connection's flow control. A message takes one credit, and grants those
// that the other direction has earned. If there is no message to carry them a notice
// does, for which each side keeps one more buffer.
type credit struct {
	credits   int  // ours
	notifying bool // our last notice may still fill that buffer
	blocked   bool // the last Write was short
	active    bool // something was sent since the timer last rang

	window   int
	promised int  // the peer's credits, less the messages that have arrived
	unread   int  // of those
	noticed  bool // the peer has used its place for a notice
	hungry   bool // it has a share of the receive context's bonus
	inbox    list.FIFO[*buffer]
}

var errCredit = errno.Protocol.With("the peer has sent or granted more than it may")

// arrived takes a message, and reports whether it has kept the buffer.
func (c *conn) arrived(h header, b *buffer) bool {
	s := c.rxContext
	switch used := 1 + int(h.returned); {
	case c.garbled:
		return false
	case h.flags&flagNotice != 0 && !c.noticed:
		c.noticed = true
		s.promised--
	case h.flags&flagNotice == 0 && used <= c.promised:
		c.promised -= used
		s.promised -= used
	default:
		c.garble(errCredit)
		return false
	}
	if c.phase != open {
		return false
	}
	if !c.up {
		c.established()
	}
	if c.credits += int(h.granted); c.credits > maxWindow {
		c.garble(errCredit)
		return false
	}
	if c.credits > baseWindow {
		c.watchIdle()
	}
	c.admitted = c.admitted || h.flags&flagBarred == 0
	c.notifying = c.notifying && h.flags&flagRenewal == 0
	c.mark()
	kept := b.size > headerSize
	if kept {
		c.inbox.Push(b)
		c.unread++
	}
	if h.flags&flagResting != 0 {
		c.setHungry(false)
	} else if h.flags&flagHungry != 0 {
		c.widen()
	}
	c.narrow()
	return kept
}

func (c *conn) setHungry(hungry bool) {
	switch {
	case hungry && !c.hungry:
		c.rxContext.hungry++
	case c.hungry && !hungry:
		c.rxContext.hungry--
	}
	c.hungry = hungry
}

// share returns the widest window that is fair to the others.
func (c *conn) share() int {
	if !c.hungry {
		return baseWindow
	}
	return min(baseWindow+bonus/c.rxContext.hungry, maxWindow)
}

func (c *conn) widen() {
	s := c.rxContext
	c.setHungry(true)
	more := min(min(c.window*growth, c.share())-c.window, len(s.conns)*seatBuffers+bonus-s.quota)
	if more > 0 {
		s.stockUp(s.quota + more)
		c.resize(c.window + min(more, s.owned-s.quota))
	}
}

// narrow takes back as much as it can of what exceeds c's share.
func (c *conn) narrow() {
	if c.window > baseWindow {
		c.resize(min(c.window, max(c.share(), c.promised+c.unread)))
	}
}

func (c *conn) resize(window int) {
	c.rxContext.quota += window - c.window
	c.window = window
}

// earned returns how many credits the peer can be granted.
func (c *conn) earned() int { return c.window - c.promised - c.unread }

// stamp completes the header of the next message, and writes it to b.
func (c *conn) stamp(h header, b *buffer) {
	c.narrow()
	n := c.earned()
	h.granted, c.promised = uint8(n), c.promised+n
	if c.noticed {
		c.noticed, h.flags = false, h.flags|flagRenewal
		n++
	}
	if c.rxContext.promise(n); c.rxContext.broken {
		h.granted, h.flags = 0, h.flags&^flagRenewal // no buffers stand for them
	}
	if c.barred {
		h.flags |= flagBarred
	}
	if c.xrc != nil {
		h.token = c.xrc.peer.token
	}
	h.put(b.data)
}

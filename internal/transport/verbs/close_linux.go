//go:build !portable

package verbs

import (
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
)

// Close lets what was written reach the peer first, unless a transfer has to be stopped.
func (c *conn) Close() {
	if c.home != nil {
		// If the loop is closed, its transport has freed c.
		c.home.Post(c.shut)
	} else {
		c.shut()
	}
}

func (c *conn) shut() {
	if c.phase != open {
		return
	}
	c.h = nil
	if c.dial != nil && c.dial.cancel != nil {
		c.dial.cancel()
	}
	if c.calling {
		c.phase = draining
		return
	}
	if c.t == nil || !c.ready {
		c.free()
		return
	}
	if c.waiting = (list.FIFO[*transport.Transfer]{}); c.xrc != nil {
		c.Settle()
	}
	c.abandon()
	c.closeWindows()
	c.dropInbox()
	if c.await(lingering); c.err == nil {
		c.addBuilt(len(c.built))
		c.signal()
		c.post(false)
	}
	c.windDown()
}

func (c *conn) await(p phase) {
	c.phase = p
	c.t.loop.After(&c.timer, deviceTimeout, c.ring)
	c.t.rouse()
}

func (c *conn) timeout() {
	switch c.phase {
	case open:
		c.rest()
	case lingering:
		c.hangUp()
		c.windDown()
	default:
		c.free()
	}
}

// windDown takes a closed connection as far toward its end as it can go.
func (c *conn) windDown() {
	if c.phase == lingering && (c.requests.Len() == 0 || c.err != nil && c.xrc == nil) {
		c.hangUp()
	}
	if c.phase == draining && c.drained() {
		c.free()
	}
}

// hangUp tells the peer, and starts to make sure that nothing more can arrive: a queue
// pair that is destroyed too soon takes buffers of a shared receive queue with it.
func (c *conn) hangUp() {
	c.await(draining)
	if c.out.close(); c.xrc != nil {
		return
	}
	c.in.close()
	c.broken = c.rxContext.shared() && c.qp.Break() == nil
	// siw flushes within Break, and never what is posted later.
	if c.stuck = c.stuck || !c.broken || c.realm.info.IWARP; c.stuck {
		return
	}
	c.add(c.probe(), request{})
	c.post(true)
	c.rxContext.drain() // a driver that flushes in software gives no notice
}

func (c *conn) drained() bool {
	if c.xrc != nil {
		// The peer hangs up its direction once it has nothing more under way.
		return c.in.id == nil || !c.xrc.sending
	}
	if !c.ready {
		return !c.calling
	}
	if !c.rxContext.shared() || c.rxContext.broken {
		return true
	}
	// A queue pair takes its last receive only some time after it has broken.
	return (c.stuck || c.requests.Len() == 0) && (!c.broken || c.alarm.last.Load() || !c.realm.info.TellsLastReceive || c.t.closing)
}

func (c *conn) dropInbox() {
	for c.inbox.Len() > 0 {
		c.unread--
		c.rxContext.recycle(c.inbox.Pop())
	}
}

func (c *conn) free() {
	c.phase, c.h = freed, nil
	c.release()
	c.leave()
}

// release undoes an attempt to connect.
func (c *conn) release() {
	c.alarm.move(nil)
	c.out.close()
	c.in.close()
	c.closeWindows()
	s := c.rxContext
	if c.xrc != nil {
		c.releaseXRC()
	}
	if c.qp != nil {
		// Some drivers drop a queue pair's completions with it, and others leave them.
		if s.shared() {
			s.drain()
		}
		if c.qp.Close(); s.shared() {
			s.drain()
		}
	}
	if s != nil {
		c.dropInbox()
		c.retire(c.done+uint64(c.requests.Len()), false)
		for _, b := range c.built {
			c.unclaim(b)
		}
		s.unseat(c)
	}
	if c.giveSink(); c.probed != nil {
		c.probed.Unpin()
	}
	if c.entered {
		c.realm.drop()
	}
	c.link = link{}
}

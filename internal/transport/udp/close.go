package udp

import (
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// A closed connection goes on without headway for lingerFor, or for drainFor
// if someone waits for it, who can give up sooner.
const lingerFor, drainFor = 5 * time.Second, time.Minute

// leaving is the state of a connection that has been closed, and is getting the
// end of its stream across.
type leaving struct {
	closed   bool
	released bool        // it no longer keeps its socket open
	drained  func(error) // of Drain, until it is called
	left     int         // bytes undelivered at the last headway
	headway  time.Duration
}

// Drain implements [transport.Drainer].
func (c *conn) Drain(done func(error)) bool {
	if c.t == nil || c.dial != nil || c.Delivered() {
		return false
	}
	c.drained = done
	c.shut()
	return true
}

// shut ends the stream in both directions.
func (c *conn) shut() {
	c.h, c.closed, c.headway = nil, true, c.t.now()
	c.Stream.Close()
	c.Refuse()
	c.transmit()
}

func (c *conn) Close() {
	c.h, c.drained = nil, nil
	switch {
	case c.dial != nil:
		if c.dial.cancel != nil {
			c.dial.cancel()
		}
		c.forget()
	case c.t == nil && c.s != nil && !c.closed: // detached
		c.sendOne(func(b []byte) []byte { return wire.AppendPacket(b, &wire.Packet{Kind: wire.PacketReset, ID: c.id ^ 1}) })
		c.forget()
	case c.t != nil && !c.closed:
		c.shut()
	case c.t == nil && c.closed: // it has failed, and its user may have had room since
		c.Stream.Close()
		c.Release()
	}
	c.release()
}

// release lets the socket go, which may take c with it.
func (c *conn) release() {
	if c.released || c.s == nil {
		return
	}
	c.released = true
	c.s.release()
}

// linger forgets the closed c once the peer has had all of it, or has had its time.
func (c *conn) linger() {
	now := c.t.now()
	if left := c.Undelivered(); left != c.left {
		c.left, c.headway = left, now
	}
	switch {
	case c.Finished(), c.Ended():
		c.abort(errReset)
	case now-c.headway > drainFor, now-c.headway > lingerFor && c.drained == nil:
		c.abort(errno.TimedOut.With("the peer does not acknowledge what was sent"))
	case c.Delivered():
		c.report(nil)
	}
}

// report ends a Drain.
func (c *conn) report(err error) {
	if done := c.drained; done != nil {
		c.drained = nil
		c.release()
		done(err)
	}
}

// abort forgets c, for the given reason.
func (c *conn) abort(err error) {
	if c.Delivered() {
		err = nil
	}
	if c.Ended() {
		c.sendAck() // a second time, since the peer cannot ask again
	}
	if c.forget(); c.released && c.s.users == 0 {
		c.s.close()
	}
	c.report(err)
}

func (c *conn) forget() {
	if c.t != nil {
		c.t.loop.Stop(&c.timer)
		c.t = nil
	}
	if c.s != nil {
		c.s.remove(c)
	}
	if c.gone != nil {
		c.gone.Store(true)
	}
	c.closed = true
	c.Release()
}

package engine

import (
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A device reads a lent message itself. A read of memory that is no longer pinned
// would end the connection, so the lender asks before it takes the memory back.

const (
	// recallFor is how long it waits for the answer. A peer that was stopped for
	// longer may lose the connection when it resumes.
	recallFor = time.Second
	// devicePiece bounds one read of a message, and so what a cancel waits for.
	devicePiece = 4 << 20
	// maxReading is how many of those are under way on one connection.
	maxReading = 4
)

// A mover is what a connection has in addition if its link is a device.
type mover struct {
	device  transport.Device
	spare   []*motion
	reading int
	keyring
}

// A motion is one transfer, for a message or an access that may have ended since.
type motion struct {
	transport.Transfer
	conn      *conn
	id        uint64
	forAccess bool
	scratch   [8]byte // for an old value that nobody wants
}

// newMotion returns a blank transfer on behalf of an op or an inbound.
func (c *conn) newMotion(id uint64, forAccess bool) *motion {
	var m *motion
	if last := len(c.spare) - 1; last >= 0 {
		m, c.spare = c.spare[last], c.spare[:last]
	} else {
		m = &motion{conn: c}
		m.Done = m.done
	}
	m.id, m.forAccess = id, forAccess
	return m
}

// move starts m. A device declines if its connection is about to be closed, with a
// better reason than ours, or if the peer allows it no reads.
func (c *conn) move(m *motion) {
	c.w.armed = false
	if !c.device.Start(&m.Transfer) {
		c.w.loop.After(new(loop.Timer), recallFor, func() { c.end(errno.IO.With("the device declined a transfer")) })
	}
	c.watch()
}

func (m *motion) done() {
	c, n := m.conn, len(m.Local)
	m.Local, c.spare = nil, append(c.spare, m)
	c.heard = true
	c.traffic.DeviceBytes += uint64(n)
	if m.forAccess {
		c.moved(m.id)
		return
	}
	c.reading--
	c.touch()
	if in, _ := c.w.messages.find(m.id); in != nil && in.reading {
		c.traffic.ReceivedBytes += uint64(n)
		in.reading, in.got = false, in.got+n
		in.review()
	}
}

// readLent has the device read the next piece of the first lent messages.
func (c *conn) readLent() {
	for m := range c.pulling.All {
		if c.reading == maxReading {
			return
		}
		if !m.reading {
			t := c.newMotion(m.waiter.ID, false)
			t.Verb, t.Local = transport.Read, m.window(min(m.want-m.got, devicePiece))
			t.Addr, t.Key = m.loan.Addr+uint64(m.got), uint32(m.loan.Guard)
			m.reading = true
			c.reading++
			c.move(t)
		}
	}
}

// settleDevice returns once the device has let go of every buffer.
func (c *conn) settleDevice() {
	if c.state != closed {
		c.device.Settle()
		c.w.armed = false
	}
}

// letGo frees m's receive from the device. It comes before the receive ends, which
// a counter shows without the lock.
func (m *inbound) letGo() {
	if m.reading {
		m.reading = false
		m.conn.settleDevice()
	}
}

// pinLoan is lend on a device. Past the limit on locked memory the bytes are streamed.
func (c *conn) pinLoan(o *op, f *wire.Frame) bool {
	if o.serving {
		return false // closing its region must not wait for the peer twice
	}
	pin, err := c.device.Pin(o.buf.first, transport.MayRead)
	if err != nil {
		c.traffic.PinFailures++
		return false
	}
	addr, key := pin.Place()
	o.pin, o.lent = pin, true
	f.Flags, f.Addr, f.Guard = f.Flags|wire.Direct, addr, uint64(key)
	return true
}

func (o *op) unpin() {
	if o.pin != nil {
		o.pin.Unpin()
		o.pin = nil
	}
}

// recall cancels the send o, which ends once the receiver has let go of its buffer.
func (c *conn) recall(o *op, err error) {
	o.failure = &Failure{Err: err, Name: c.name, Committed: true}
	c.emit(&wire.Frame{Kind: wire.Abort, ID: o.id})
	id, timer := o.id, new(loop.Timer)
	c.w.loop.After(timer, recallFor, func() {
		if o, _ := c.w.ops.find(id); o != nil && o.pin != nil {
			c.stopSending(o)
		}
	})
}

// recalling reports whether o has been canceled, and waits for that to be answered.
func (o *op) recalling() bool { return o.pin != nil && o.failure != nil }

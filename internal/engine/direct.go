package engine

import (
	"math/bits"
	"time"

	"github.com/weft-fabric/weft/internal/engine/pace"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A long message is exported, and its receiver reads it directly: by a copy of its own
// on shared memory, or by its device. Whatever the link declines is streamed instead.

const (
	// recallFor is how long a sender waits for a device's peer to let go of a buffer, unless that is found
	// dead first. A peer can be stopped between any check and its use of a key, so only waiting keeps it from a fault.
	recallFor = 10 * time.Second
	// devicePiece bounds one read by a device, and so what a cancel waits for.
	devicePiece = 4 << 20
	// maxReading is how many of those are under way on one connection.
	maxReading = 4
	// maxTimed bounds a message that others wait behind while it is streamed, so as to time that.
	maxTimed = 16 << 20
)

// A puller reads a connection's exported messages.
type puller struct {
	pulling list.List[inbound]
	reading int
	spare   []*transfer

	paces     [3]pace.Pace // by size
	streaming *inbound
	since     time.Duration
}

// A transfer is a direct access for a message or an op, which may have ended since.
type transfer struct {
	transport.Transfer
	conn    *conn
	id      uint64
	forOp   bool
	scratch [8]byte // for an old value that nobody wants
}

// export lets the receiver of the offer f read o's buffer itself, if the link can.
func (c *conn) export(o *op, f *wire.Frame) bool {
	// Closing a region must not wait for a device's peer twice.
	if c.Link.Direct == nil || o.serving && c.Link.Device != nil {
		return false
	}
	if o.buf.Device != nil && c.Link.Device == nil {
		return c.exportSource(o, f)
	}
	b := o.buf.Piece(0, o.buf.Len)
	if b.Len() < o.buf.Len {
		return false
	}
	place, pin, err := c.exportRun(&b)
	if err != nil {
		if c.Traffic.PinFailures++; b.IsDevice() {
			c.declined = err
		}
		return false
	}
	o.pin, o.exported = pin, true
	f.Flags, f.Addr, f.Guard, f.Block = f.Flags|wire.Direct, place.Addr, place.Key, place.Block
	return true
}

// exportRun pins nothing if b lies in a pool that can be shared.
func (c *conn) exportRun(b *memory.Run) (place transport.Place, pin transport.Pin, err error) {
	if c.Link.Device != nil && c.Link.Device.Shares() {
		if pool := c.poolOf(b, transport.Read); pool != nil {
			pin = c.Link.Device.Share(pool, *b)
		}
	}
	switch {
	case pin != nil:
	case !b.IsDevice():
		return c.Link.Direct.Export(b.Host)
	default:
		if pin, err = c.Link.Device.Pin(*b, transport.MayRead); err != nil {
			return place, nil, err
		}
	}
	return pin.Place(), pin, nil
}

// poolOf returns the pin of a region that holds b and would do for a transfer, or nil.
func (c *conn) poolOf(b *memory.Run, verb transport.Verb) transport.Pin {
	return c.pools.Pin(&c.w.regions, c.ep.cfg.Regions, c.Link.Device, b, transport.LocalNeed(verb))
}

func (o *op) unpin() {
	if o.pin != nil {
		o.pin.Unpin()
		o.pin = nil
	}
}

// recall cancels the send o, whose buffer is pinned. It ends once the receiver has let go of that.
func (c *conn) recall(o *op, err error) {
	o.failure = &Failure{Err: err, Name: c.Name(), Committed: true}
	c.Emit(&wire.Frame{Kind: wire.Abort, ID: o.id})
	id := o.id
	c.w.Loop.After(new(loop.Timer), recallFor, func() {
		if o, _ := c.w.ops.Find(id); o != nil && o.pin != nil {
			c.stopSending(o)
		}
	})
}

// recalling reports whether o has been canceled, and waits for that to be answered.
func (o *op) recalling() bool { return o.pin != nil && o.failure != nil }

func (c *conn) startPull(m *inbound) {
	c.arriving.Remove(&m.node)
	c.pulling.Push(&m.node, m)
	m.pulling = true
	c.Schedule()
}

// pull reads the next piece of the first messages. The processor takes one for each pass.
func (c *conn) pull() {
	for m := range c.pulling.All {
		switch {
		case c.reading == maxReading || c.streaming != nil || c.w.IsPostponed(&c.Task):
			return
		case m.reading || m.sourced:
		case c.Link.Device != nil:
			c.readPiece(m, devicePiece)
		default:
			c.pulling.Remove(&m.node)
			c.pulling.Push(&m.node, m)
			if c.copyPiece(m); !c.pulling.Empty() && c.streaming == nil {
				c.w.Postpone(&c.Task)
			}
			return
		}
	}
}

// copyPiece is readPiece by the processor, unless streaming has lately been faster.
func (c *conn) copyPiece(m *inbound) {
	if m.got > 0 || m.want > maxTimed || m.place.Block != 0 {
		c.readPiece(m, passLimit)
		return
	}
	p, start := c.paceOf(m), c.w.Loop.Clock()
	if p.Choose(start) == pace.Streamed {
		c.streaming, c.since = m, start
		c.stream(m)
	} else if n := c.readPiece(m, passLimit); n > 0 {
		p.Record(pace.Pulled, n, start, c.w.Loop.Clock())
	}
}

func (p *puller) paceOf(m *inbound) *pace.Pace {
	return &p.paces[min(bits.Len(uint(m.want>>18))+1, 4)/2]
}

// readPiece starts a transfer of at most limit bytes of m, and returns their number.
func (c *conn) readPiece(m *inbound, limit int) int {
	local := m.recv.buf.Piece(m.got, min(m.want, m.got+limit))
	t := c.newTransfer(m.recv, m.waiter.ID, false, transport.Read, local, m.place)
	t.Addr += uint64(m.got)
	m.reading = true
	if c.reading++; c.startTransfer(t) {
		return local.Len()
	}
	m.reading = false
	c.reading--
	c.stream(m)
	return 0
}

func (c *conn) stream(m *inbound) {
	c.pulling.Remove(&m.node)
	c.arriving.Push(&m.node, m)
	m.pulling = false
	m.clear(m.got, m.want)
}

// streamEnded lets the next message go ahead.
func (c *conn) streamEnded(m *inbound) {
	if c.streaming = nil; m.got == m.want {
		c.paceOf(m).Record(pace.Streamed, m.want, c.since, c.w.Loop.Clock())
	}
	c.Schedule()
}

// letGo frees m's receive from a device. It comes before the receive ends, which
// a counter shows without the lock.
func (m *inbound) letGo() {
	if m.reading {
		m.reading = false
		m.conn.settleDevice()
	}
}

// settleDevice returns once the device has let go of every buffer.
func (c *conn) settleDevice() {
	if !c.IsClosed() && c.Link.Device != nil {
		c.Link.Device.Settle()
		c.w.Rearm()
	}
}

func (c *conn) newTransfer(o *op, id uint64, forOp bool, verb transport.Verb, local memory.Run, at transport.Place) *transfer {
	var t *transfer
	if last := len(c.spare) - 1; last >= 0 {
		t, c.spare = c.spare[last], c.spare[:last]
	} else {
		t = &transfer{conn: c}
		t.Done = t.done
	}
	if t.id, t.forOp, t.Verb, t.Local, t.Place = id, forOp, verb, local, at; c.Link.Device != nil {
		if t.Pin = o.held; t.Pin == nil {
			t.Pin = c.poolOf(&t.Local, verb)
		}
		if t.Pin != nil {
			c.noteDirect(&o.buf, t.Pin)
		}
	}
	return t
}

// startTransfer reports false if the link declines t.
func (c *conn) startTransfer(t *transfer) bool {
	c.w.Rearm()
	c.Watch()
	if c.Link.Direct.Start(&t.Transfer) {
		return true
	}
	t.Local, t.Pin, c.spare = memory.Run{}, nil, append(c.spare, t)
	return false
}

func (t *transfer) done() {
	c, n := t.conn, t.Local.Len()
	t.Local, t.Pin, c.spare, c.Heard = memory.Run{}, nil, append(c.spare, t), true
	if c.Link.Device != nil {
		c.Traffic.DeviceBytes += uint64(n)
	}
	if t.forOp {
		c.moved(t.id)
		return
	}
	c.reading--
	c.Schedule()
	if m, _ := c.w.messages.Find(t.id); m != nil && m.reading {
		c.Traffic.ReceivedBytes += uint64(n)
		m.reading, m.got = false, m.got+n
		m.review()
	}
}

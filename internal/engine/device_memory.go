package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A buffer on a device, such as a GPU, takes the paths that any buffer does. Where the processor would
// touch it, its vector stages the bytes in host memory. Where it is exported, the receiver's own
// device copies it within a host, and a link's device reads it beyond.

// devicePath is how such a buffer last moved on a connection.
type devicePath struct {
	deviceWay string
	stagedLen int
	declined  error // why the latest attempt at a direct way has failed
}

var (
	errOtherUser = errors.New("the peer is of another user")
	errScattered = errors.New("the buffers are several, and not all in regions")
)

// noteDirect records that v has moved without the processor: in a pin, or else from device to device.
func (c *conn) noteDirect(v *buffer.Vector, pin transport.Pin) {
	switch {
	case v.Device == nil:
	case pin == nil:
		c.devicePath = devicePath{deviceWay: "ipc"}
	case c.Link.Device.IsByDMABuf(pin):
		c.devicePath = devicePath{deviceWay: "dmabuf"}
	default:
		c.devicePath = devicePath{deviceWay: "address"}
	}
}

func (c *conn) noteStaged(v *buffer.Vector) {
	if v.Device != nil {
		c.deviceWay, c.stagedLen = "staged", v.Len
	}
}

func (c *conn) whyStaged() string {
	switch traits := &c.Link.Traits; {
	case c.stagedLen == 0:
		return ""
	case traits.Wary:
		return whyWary
	case c.Link.Direct == nil:
		return traits.Name + " reaches only host memory"
	case c.stagedLen <= traits.Eager:
		return fmt.Sprintf("it was no longer than %d KiB", traits.Eager>>10)
	case c.declined != nil:
		return c.declined.Error()
	case c.Link.Device != nil:
		return "the peer's buffer is out of reach, or its engine had to take part"
	}
	return "the peer's buffer is in host memory, or one device cannot open the other's"
}

// fetch readies the first of the next n bytes of the send o, so that a failure of their device ends o between two
// frames. It then reports false. Otherwise it returns how many lie together.
func (c *conn) fetch(o *op, n int) (ready int, ok bool) {
	if n > 0 {
		c.noteStaged(&o.buf)
		c.prefetch(o, o.framed+n)
		ready = len(o.buf.Device.Span(o.framed, o.framed+n))
	}
	return ready, c.fetched(o)
}

// fetchAll is fetch for bytes that must go in one frame.
func (c *conn) fetchAll(o *op, n int) bool {
	if _, ok := c.fetch(o, n); !ok {
		return false
	}
	if n <= wire.MaxPayload { // C's frames may be far longer
		o.buf.Device.Keep(o.framed, o.framed+n)
	}
	return c.fetched(o)
}

// prefetch has o's device work ahead of the link, which is about to take up to an offset. It goes no further
// than o's turn, or the sends that wait for theirs would hold all the staging memory. Then it starts on the next.
func (c *conn) prefetch(o *op, end int) {
	turnEnd, next := o.limit, c.bulk.First()
	if next == o {
		next = nil
		if node := o.node.Next(); node != nil {
			next, turnEnd = node.Value, min(o.limit, (o.framed/bulkQuantum+1)*bulkQuantum)
		}
	}
	o.buf.Device.Prefetch(o.framed, max(turnEnd, end))
	if o.stage == bulk && next != nil && end >= turnEnd && next.buf.Device != nil {
		next.buf.Device.Prefetch(next.framed, min(next.limit, next.framed+c.Link.Traits.Chunk))
	}
}

// fetched ends the send o if its device has failed, and then reports false.
func (c *conn) fetched(o *op) bool {
	switch err := o.buf.Err(); {
	case err == nil:
		return true
	case o.stage == answering:
		c.refuseForDevice(o, err)
		c.failSend(o, err)
	case o.serving:
		c.logFault(err)
		fallthrough
	default:
		o.abort(err)
	}
	return false
}

// land returns once the device has all that has arrived for o, whose outcome is err or else what it returns.
func (o *op) land(err error) error {
	fault := o.buf.Settle()
	if fault != nil && err == nil && o.serving {
		o.conn.refuseForDevice(o, fault)
	}
	return cmp.Or(err, fault)
}

// logFault is for the cause of a failure of the peer's access, which has no completion here and no words there.
func (c *conn) logFault(fault error) {
	c.ep.cfg.Log.Warn("access failed", "peer", c.Name(), "error", fault)
}

// refuseForDevice fails the peer's access o.
func (c *conn) refuseForDevice(o *op, fault error) {
	c.logFault(fault)
	if err := c.refuse(o.remote.requester, errno.IO); err != nil {
		c.w.Loop.After(new(loop.Timer), 0, func() { c.End(err) }) // once o has ended
	}
}

// sourceGuard returns that of buffers on devices, if they may be shared with the peer.
func (c *conn) sourceGuard() (guard uint64, ok bool) {
	if c.Link.Mapper == nil {
		return 0, false
	}
	return c.Link.Mapper.Guard()
}

// exportSource is export from a device to a peer on this host.
func (c *conn) exportSource(o *op, f *wire.Frame) bool {
	guard, ok := c.sourceGuard()
	if !ok {
		c.declined = errOtherUser
		return false
	}
	if f.Source, c.declined = o.buf.Device.Export(); c.declined != nil {
		return false
	}
	f.Guard, f.Flags, o.exported = guard, f.Flags|wire.Direct|wire.Sourced, true
	return true
}

// mayPull reports whether the exported message m can be read right into its receive.
func (c *conn) mayPull(m *inbound) bool {
	v := &m.recv.buf
	if c.Link.Device != nil {
		return c.reaches(m.recv, v, transport.Read)
	}
	return m.sourced == (v.Device != nil)
}

// pullSources starts and follows the copies from device to device, and reports whether any is under way.
func (c *conn) pullSources() (copying bool) {
	for m := range c.pulling.All {
		if !m.sourced {
			continue
		}
		var (
			v, over = &m.recv.buf, false
			err     error
		)
		if !m.reading {
			m.reading, err = true, v.Device.Pull(m.store.B, m.want)
		}
		if err == nil {
			over, err = v.Device.Pulled()
		}
		if !over && err == nil {
			copying = true
			continue
		}
		// Its sender may have had the buffer back meanwhile.
		view := c.Link.Mapper.View(transport.Place{Key: m.place.Key}, transport.MayRead)
		if m.reading = false; err != nil || !view.Stood() {
			c.declined = err
			c.stream(m)
			continue
		}
		c.noteDirect(v, nil)
		c.Traffic.ReceivedBytes += uint64(m.want)
		m.got, c.Heard = m.want, true
		m.review()
	}
	return copying
}

// reaches reports whether the link's device can transfer v, which is of o. If need be it pins that until o
// ends, but not what is short: staging takes microseconds, and pinning a device's memory far longer.
func (c *conn) reaches(o *op, v *buffer.Vector, verb transport.Verb) bool {
	for at := 0; at < v.Len && v.Device != nil && o.held == nil; {
		b := v.Piece(at, v.Len)
		switch at += b.Len(); {
		case !b.IsDevice() || c.poolOf(&b, verb) != nil:
		case b.Len() < v.Len:
			c.declined = errScattered
			return false
		case b.Len() <= c.Link.Traits.Eager:
			return false
		default:
			if o.held, c.declined = c.Link.Device.Pin(b, transport.LocalNeed(verb)); c.declined != nil {
				c.Traffic.PinFailures++
				return false
			}
		}
	}
	return true
}

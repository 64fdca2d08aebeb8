//go:build !portable

package shm

import (
	"io"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/ring"
)

type conn struct {
	t *Transport // nil when detached or closed
	h transport.Handler
	r reader
	w writer
	conversation

	nextOwed *conn
	hot      bool // in the transport's poll set
	active   bool // has had traffic since the last cooling

	mem           []byte // the segment; nil until it has been passed
	watch         loop.Watch
	timer         loop.Timer // retries the dial, then watches the bulk area
	local, remote string
	exporter
}

func newConn(t *Transport, fd int) *conn {
	c := &conn{t: t}
	c.watch = loop.Watch{FD: fd, Ready: c.ready}
	return c
}

// start puts the segment to use. Side 0 is the dialer.
func (c *conn) start(mem []byte, side int) {
	seg := sys.View[segment](mem)
	c.mem = mem
	out, in := &seg.channels[side], &seg.channels[1-side]
	c.w = writer{Writer: ring.Writer{Cursor: ring.Start(&out.records), Asleep: &out.readerAsleep}, shared: out, bulk: area{mem: seg.bulk[side][:]}}
	c.r = reader{Reader: ring.Reader{Cursor: ring.Start(&in.records)}, shared: in, bulk: area{mem: seg.bulk[1-side][:]}}
	c.startExporting(&seg.guards[side], &seg.guards[1-side])
	c.t.heat(c)
}

// unblock tells the handler if the reader has made room, and reports whether it has.
func (c *conn) unblock() bool {
	if c.t == nil || !c.w.behind() {
		return false
	}
	c.w.blocked = false
	c.h.Writable()
	return true
}

// arm asks the peer for the doorbell, then looks again: the peer publishes
// before it reads the flag, so one side always sees the other.
func (c *conn) arm() (idle bool) {
	c.settle()
	c.tellPolled(false)
	c.r.shared.readerAsleep.Store(ring.Waiting)
	if c.w.blocked {
		if c.w.shared.writerAsleep.Store(ring.Waiting); c.w.behind() {
			return false
		}
	}
	return !c.r.IsReady()
}

func (c *conn) tellPolled(polled bool) {
	if word := &c.r.shared.readerPolled; polled && word.Load() == 0 {
		word.Store(1)
	} else if !polled && word.Load() != 0 {
		word.Store(0)
	}
}

// IsPolled implements [transport.Mapper].
func (c *conn) IsPolled() bool { return c.w.shared.readerPolled.Load() != 0 }

func (c *conn) disarm() {
	c.tellPolled(c.t.loop.Polled)
	for _, asleep := range [...]*atomic.Uint32{&c.r.shared.readerAsleep, &c.w.shared.writerAsleep} {
		if asleep.Load() != 0 {
			asleep.Store(0)
		}
	}
}

// rouse rings the doorbell if the peer has asked for it by the given flag.
func (c *conn) rouse(asleep *atomic.Uint32) {
	if asleep.Load() != 0 {
		c.ringDoorbell(asleep)
	}
}

func (c *conn) ringDoorbell(asleep *atomic.Uint32) {
	if asleep.CompareAndSwap(ring.Waiting, 0) {
		// A full socket wakes the peer as well, and a broken one is seen by ready.
		_, _ = sys.Send(c.watch.FD, []byte{packetBell})
	}
}

// ready handles the socket: the segment, a later packet, or the peer's end.
func (c *conn) ready(loop.Events) {
	if c.mem == nil {
		if err := c.receiveSegment(); err != nil {
			c.h.Closed(err)
		}
		return
	}
	if err := c.readPacket(); err == 0 || err == unix.EAGAIN || err == unix.EINTR {
		return
	}
	c.Finish()
}

// Finish implements [transport.Ringed].
func (c *conn) Finish() {
	for range ring.Lap / line {
		if !c.take() {
			break
		}
	}
	if c.t != nil {
		c.h.Closed(io.EOF)
	}
}

func (c *conn) readPacket() unix.Errno {
	var packet [blockPacketSize]byte
	n, fd, err := sys.RecvFD(c.watch.FD, packet[:])
	defer sys.Close(fd)
	switch {
	case err != 0:
		return err
	case n == 0:
		return unix.EPIPE
	case n == blockPacketSize:
		c.handleBlock(packet[:], fd)
	}
	c.t.heat(c)
	return 0
}

func (c *conn) Names() (local, remote string) { return c.local, c.remote }

func (c *conn) Detach() {
	t := c.t
	if t == nil {
		return
	}
	if c.w.InRun() {
		t.checkSleepers()
	}
	t.loop.Unwatch(&c.watch)
	t.loop.Stop(&c.timer)
	t.loop.Stop(&c.retrying)
	t.chill(c)
	c.dropBulk()
	c.t, c.h = nil, nil
}

func (c *conn) Close() {
	t := c.t
	if c.Detach(); c.mem != nil {
		c.r.shared.readerAsleep.Store(ring.Gone)
	}
	c.Revoke()
	c.unexposeAll()
	c.dropBlocks()
	sys.Close(c.watch.FD)
	mem := c.mem
	c.watch.FD, c.mem = -1, nil
	// A handler may still be looking at a piece.
	if mem != nil && (t == nil || !t.loop.Post(func() { sys.Unmap(mem) })) {
		sys.Unmap(mem)
	}
}

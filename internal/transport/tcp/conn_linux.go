//go:build !portable

package tcp

import (
	"cmp"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

const (
	// minWindow is the size from which reading in place beats a second copy.
	minWindow = 8 << 10
	// pastWindow is how much to read beyond a window: enough for the next
	// header, and little of the large payload that tends to follow it.
	pastWindow = 512
	// After wideAfter full reads in a row that were not in place, the payload is in short pieces, which have to be copied
	// anyway. It is then read wideRead bytes at a time. Pieces under widePiece gain nothing by that, since gathering them is slower still.
	wideAfter, wideRead, widePiece = 2, 256 << 10, 1 << 10
)

type conn struct {
	t             *Transport // nil when detached or closed
	h             transport.Handler
	watch         loop.Watch
	local, remote string

	dial      *dial // set until connected
	blocked   bool  // the last Write was short
	paused    bool
	corked    bool
	fullReads int // up to wideAfter
	keepalive bool
	broken    error // why writing failed; reported once reading has ended too
	losses
	pace
}

func newConn(t *Transport, fd int) *conn {
	c := &conn{t: t}
	c.watch = loop.Watch{FD: fd, Ready: c.ready}
	return c
}

// listen asks the loop for the events that c now needs.
func (c *conn) listen() error {
	var events loop.Events
	if !c.paused {
		events |= loop.Readable
	}
	if c.blocked {
		events |= loop.Writable
	}
	return c.t.loop.Watch(&c.watch, events)
}

func (c *conn) relisten() {
	if err := c.listen(); err != nil {
		c.t.loop.Post(func() {
			if c.t != nil {
				c.h.Closed(err)
			}
		})
	}
}

func (c *conn) ready(events loop.Events) {
	if c.dial != nil {
		c.dialed()
		return
	}
	if events&loop.Readable != 0 {
		c.t.Heat(c)
		c.read()
	}
	if events&loop.Writable != 0 && c.t != nil {
		c.blocked = false
		if c.h.Writable(); c.t != nil {
			c.relisten()
		}
	}
}

// Quiet implements [busypoll.Reader].
func (c *conn) Quiet() bool { return !c.blocked }

// Watch implements [busypoll.Reader].
func (c *conn) Watch(on bool) {
	if on {
		c.relisten()
	} else {
		c.t.loop.Unwatch(&c.watch)
	}
}

// read reports whether it has brought anything.
func (c *conn) read() bool {
	c.due = 0
	// The second turn fetches the rest of a long message, without asking epoll first.
	for turn := range 2 {
		var (
			n      int
			err    unix.Errno
			in     = c.t.in[:]
			wide   *buffer.Buffer
			window = c.h.Window()
			direct = len(window) >= minWindow
		)
		if direct {
			n, err = sys.Recv2(c.watch.FD, window, in[:pastWindow])
		} else {
			if c.fullReads == wideAfter && len(window) >= widePiece {
				wide = buffer.Get(wideRead)
				in = wide.B
			}
			n, err = sys.Recv(c.watch.FD, in)
		}
		if c.fullReads = min(c.fullReads+1, wideAfter); direct || err != 0 || n < len(c.t.in) {
			c.fullReads = 0
		}
		switch {
		case err == unix.EAGAIN || err == unix.EINTR:
			wide.Release()
			return turn > 0
		case err != 0:
			c.h.Closed(os.NewSyscallError("read", err))
		case n == 0:
			c.h.Closed(cmp.Or(c.broken, io.EOF))
		case direct:
			c.t.AskNext()
			if c.h.Filled(min(n, len(window))); n > len(window) && c.t != nil {
				c.h.Receive(in[:n-len(window)])
			}
			if n < len(window)+pastWindow {
				c.emptied()
			}
		default:
			c.h.Receive(in[:n])
		}
		if wide.Release(); direct || n < len(in) || c.t == nil || c.paused {
			break
		}
	}
	return true
}

func (c *conn) Write(head, body []byte) int {
	if !c.isWritable() {
		return 0
	}
	var (
		n     int
		err   unix.Errno
		total = len(head) + len(body)
	)
	switch {
	case len(body) == 0:
		n, err = sys.Send(c.watch.FD, head)
	case total <= len(c.t.out):
		n, err = sys.Send(c.watch.FD, append(append(c.t.out[:0], head...), body...))
	default:
		c.t.pieces.Add(head)
		c.t.pieces.Add(body)
		n, err = c.t.pieces.Send(c.watch.FD)
	}
	c.cork(false)
	return c.wrote(n, total, err)
}

// Gather implements [transport.Gatherer].
func (c *conn) Gather(head []byte, body *buffer.Vector, from, to int, more bool) (n int, short bool) {
	if !c.isWritable() {
		return 0, true
	}
	pieces, at := &c.t.pieces, from
	for pieces.Add(head); at < to && !pieces.IsFull(); {
		b := body.Span(at, to)
		pieces.Add(b)
		at += len(b)
	}
	total := len(head) + at - from
	c.cork(more || c.corked)
	n, err := pieces.Send(c.watch.FD)
	n = c.wrote(n, total, err)
	c.cork(more && n == total)
	return n, n < total
}

// Push implements [transport.Gatherer].
func (c *conn) Push() { c.cork(false) }

// cork has the kernel keep back a packet that is not full. With MSG_MORE, the next acknowledgement would send it.
func (c *conn) cork(on bool) {
	if on == c.corked {
		return
	}
	value := 0
	if c.corked = on; on {
		value = 1
	}
	_ = unix.SetsockoptInt(c.watch.FD, unix.IPPROTO_TCP, unix.TCP_CORK, value)
}

func (c *conn) isWritable() bool { return c.dial == nil && !c.blocked && c.broken == nil }

// wrote returns how much a write of total bytes has taken.
func (c *conn) wrote(n, total int, err unix.Errno) int {
	if err != 0 {
		if n = 0; err != unix.EAGAIN && err != unix.EINTR {
			// What the peer sent earlier can still be read, and the end follows it.
			c.broken = os.NewSyscallError("write", err)
			_ = unix.Shutdown(c.watch.FD, unix.SHUT_RDWR)
			return 0
		}
	}
	if n < total {
		c.blocked = true
		c.relisten()
	}
	return n
}

func (c *conn) Names() (local, remote string) { return c.local, c.remote }

func (c *conn) Pause(paused bool) {
	c.paused = paused
	c.t.Forget(c)
	c.relisten()
}

func (c *conn) CloseWrite() { _ = unix.Shutdown(c.watch.FD, unix.SHUT_WR) }

func (c *conn) Answering(timeout time.Duration) bool {
	fd := c.watch.FD
	if !c.keepalive {
		// Probes give an idle kernel something to answer.
		c.keepalive = true
		every := min(max(int(timeout/4/time.Second), 1), 3600)
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, every)
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, every)
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1)
	}
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil || c.broken != nil || info.State == unix.BPF_TCP_CLOSE || info.State == unix.BPF_TCP_CLOSE_WAIT && c.paused {
		return false
	}
	// A full window is probed ever more rarely, so one open probe proves nothing.
	unanswered := info.Retransmits > 0 || info.Probes > 1
	return !unanswered || time.Duration(info.Last_ack_recv)*time.Millisecond < timeout
}

func (c *conn) Detach() {
	if c.t == nil {
		return
	}
	c.t.Forget(c)
	c.t.loop.Unwatch(&c.watch)
	c.t, c.h = nil, nil
}

func (c *conn) Close() {
	if c.dial != nil && c.dial.cancel != nil {
		c.dial.cancel()
	}
	c.Detach()
	sys.Close(c.watch.FD)
	c.watch.FD = -1
}

//go:build !portable

package xdp

import (
	"cmp"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/netif"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport/udp"
	"github.com/weft-fabric/weft/internal/transport/xdp/frame"
	"github.com/weft-fabric/weft/internal/transport/xdp/xsk"
)

const (
	// kickEvery is the most frames that the kernel copies in one system call.
	kickEvery = 32
	// retryAfter is when a device that has had no room is tried again.
	retryAfter = 100 * time.Microsecond
	maxRoutes  = 1 << 16
)

// ends are the addresses of a datagram. The first may be left to the kernel.
type ends struct{ from, to netip.Addr }

// A route is what the kernel has said of the way between them.
type route struct {
	frame.Headers
	longest int // payload, or below zero if the way is not through this interface
}

// outgoing is the sending half of a lane.
type outgoing struct {
	queue     *queue
	base      uint64         // of the seat's frames, which take turns
	next      uint32         // the position of the one that is being built
	published uint32         // and of the first that the kernel has not been given
	sent      *atomic.Uint32 // and of the first that it has not finished with
	retry     loop.Timer
	onRetry   func()

	routes  map[ends]*route
	changes uint32 // of the hub's, those that routes take account of
	ends    ends
	route   *route
	port    uint16
}

func (l *lane) startSending() {
	h, number := l.hub, l.seat.number
	l.queue, l.base, l.sent = &h.queues[h.txQueue(number)], uint64(h.txBase(number))*xsk.FrameSize, h.sent(number)
	l.next, l.published = l.seat.tx.Position(), l.seat.tx.Position()
	l.routes, l.onRetry = map[ends]*route{}, l.kick
}

func (l *lane) Aim(from netip.Addr, to netip.AddrPort) int {
	if l.closed {
		return -1
	}
	if changes := l.hub.changes.Load(); changes != l.changes || len(l.routes) > maxRoutes {
		l.changes = changes
		l.Reroute()
	}
	if e := (ends{from, to.Addr()}); l.route == nil || e != l.ends {
		if l.ends, l.route = e, l.routes[e]; l.route == nil {
			l.route = l.lookUp(e)
			l.routes[e] = l.route
		}
	}
	l.port = to.Port()
	return l.route.longest
}

func (l *lane) Reroute() {
	clear(l.routes)
	l.route = nil
}

// lookUp leaves a neighbor that is not known to the socket, which keeps datagrams until it is.
func (l *lane) lookUp(e ends) *route {
	if own := l.bound.Addr(); !own.IsUnspecified() {
		e.from = cmp.Or(e.from, own)
	}
	hop, ok := netif.NextHop(e.from, e.to)
	if !ok || carrier(hop.Link) != l.hub.link.Index || hop.Source.Is4() != e.to.Is4() {
		return &route{longest: -1}
	}
	return &route{frame.NewHeaders(hop.MAC, hop.Next, hop.VLAN, hop.Source, e.to), udp.Payload(min(hop.MTU, maxMTU), e.to)}
}

func (l *lane) addr() uint64 { return l.base + uint64(l.next%txFrames)*xsk.FrameSize }

func (l *lane) Room() []byte {
	if l.next-l.sent.Load() >= txFrames {
		if l.published == l.next {
			l.kick() // the ring may have filled while the interface was down
		}
		if l.Flush(); !l.reap() {
			return nil
		}
	}
	return l.queue.mem[l.addr():][l.route.Len():l.route.Len():xsk.FrameSize]
}

// prepare does ahead of time what would delay the next send.
func (l *lane) prepare() {
	const reapAfter, headers = 16, 128
	if l.next-l.sent.Load() >= reapAfter {
		l.reap()
	}
	sys.Prefetch(l.queue.mem[l.addr():][:headers])
}

// reap counts the frames that the queue has sent, also for other seats, and reports whether this one has any free.
func (l *lane) reap() bool {
	h := l.hub
	for addr, ok := l.queue.completion.Take(); ok; addr, ok = l.queue.completion.Take() {
		h.sent(h.sender(h.txQueue(l.seat.number), int(addr/xsk.FrameSize))).Add(1)
	}
	return l.next-l.sent.Load() < txFrames
}

func (l *lane) Commit(n int) {
	addr := l.addr()
	l.seat.tx.Set(l.next, addr, l.route.Finish(l.queue.mem[addr:], l.bound.Port(), l.port, n))
	if l.next++; l.next-l.published == kickEvery {
		l.Flush()
	}
}

func (l *lane) Flush() {
	if l.published != l.next {
		l.published = l.next
		l.seat.tx.Publish(l.next)
		l.kick()
	}
}

// kick has the kernel take the published frames.
func (l *lane) kick() {
	tx, fd := &l.seat.tx, l.seat.sender()
	if l.hub.ZeroCopy {
		if tx.NeedsWakeup() {
			_, _ = sys.Send(fd, nil)
		}
		return
	}
	for left := tx.Waiting(); left > 0; {
		_, err := sys.Send(fd, nil)
		before := left
		if left = tx.Waiting(); left < before {
			continue
		}
		// On an interface that is down they wait for the next datagram.
		if (err == unix.EAGAIN || err == unix.ENOBUFS) && l.loop != nil {
			l.loop.After(&l.retry, retryAfter, l.onRetry)
		}
		return
	}
}

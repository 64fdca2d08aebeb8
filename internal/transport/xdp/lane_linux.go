//go:build !portable

package xdp

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport/xdp/frame"
	"github.com/weft-fabric/weft/internal/transport/xdp/xsk"
)

// maxMTU is the longest IP packet that a frame has room for.
const maxMTU = xsk.MaxFrame - frame.Ethernet - frame.Tag

// Freeing a frame takes several cache lines from the kernel, so the answer to it goes first. Frames that have been
// read stay in their ring until there are recycleAfter, or idleReads have found no more, or they make the loop ready.
const recycleAfter, idleReads = 16, 8

// A lane is a [udp.Lane].
type lane struct {
	hub   *hub
	seat  *seat
	held  int // keeps the seat
	bound netip.AddrPort
	zone  string

	loop    *loop.Loop // nil until attached
	watches []loop.Watch
	read    []int // of the frames in each ring, those that have been handed on
	idle    int   // reads since the last that found a frame
	turn    int   // the queue that is read first
	parsed  frame.Datagram

	reading, closed bool
	outgoing
}

func newLane(h *hub, s *seat, held int, bound netip.AddrPort, zone string) *lane {
	l := &lane{hub: h, seat: s, held: held, bound: bound, zone: zone, read: make([]int, len(s.rx))}
	l.startSending()
	return l
}

// Limits counts on frames being two thirds full.
func (l *lane) Limits() (mtu, window int) { return maxMTU, int(l.hub.RxFrames) << 10 }

func (l *lane) Attach(on *loop.Loop, ready func()) {
	l.loop = on
	wake := func(loop.Events) {
		l.idle = idleReads
		ready()
	}
	for _, fd := range l.seat.fds[:len(l.seat.rx)] {
		l.watches = append(l.watches, loop.Watch{FD: fd, Ready: wake})
	}
}

func (l *lane) Watch(on bool) bool {
	var events loop.Events
	if on && !l.closed {
		events = loop.Readable
	}
	for i := range l.watches {
		if l.loop.Watch(&l.watches[i], events) != nil {
			return false
		}
	}
	return true
}

func (l *lane) Receive(limit int, take func([]byte, []byte, netip.AddrPort, netip.Addr)) (taken int) {
	if l.closed {
		return 0
	}
	l.reading = true
	for left := len(l.seat.rx); left > 0 && taken < limit && !l.closed; left-- {
		if l.turn++; l.turn == len(l.seat.rx) {
			l.turn = 0
		}
		rx, read := &l.seat.rx[l.turn], &l.read[l.turn]
		first, n := rx.Waiting()
		if n == *read {
			rx.Anticipate(l.hub.queues[l.turn].mem, first+uint32(n))
		}
		if *read > 0 && (l.idle >= idleReads || *read >= recycleAfter) {
			l.hub.recycle(l.seat, l.turn, first, *read)
			first, n, *read = first+uint32(*read), n-*read, 0
			l.prepare()
		}
		if n = min(n-*read, limit-taken); n > 0 {
			l.deliver(first+uint32(*read), n, take)
			*read, taken = *read+n, taken+n
		}
	}
	if l.idle++; taken > 0 {
		l.idle = 0
	}
	if l.reading = false; l.closed {
		l.leave()
	}
	return taken
}

// deliver hands on n frames of the queue whose turn it is, where they lie.
func (l *lane) deliver(first uint32, n int, take func([]byte, []byte, netip.AddrPort, netip.Addr)) {
	rx, mem, offloaded := &l.seat.rx[l.turn], l.hub.queues[l.turn].mem, l.hub.isOffloaded()
	d := &l.parsed
	for i := 0; i < n && !l.closed; i++ {
		b := rx.Frame(mem, first+uint32(i))
		// One for the seat's last user may have come late.
		if sys.Prefetch(b[:min(len(b), 256)]); d.Parse(b, offloaded) && d.To.Port() == l.bound.Port() {
			take(d.Headers, d.Payload, netip.AddrPortFrom(zoned(d.From.Addr(), l.zone), d.From.Port()), zoned(d.To.Addr(), l.zone))
		}
	}
}

func (l *lane) Close() {
	if l.closed {
		return
	}
	l.Flush()
	l.closed = true
	if l.Watch(false); l.loop != nil {
		l.loop.Stop(&l.retry)
	}
	if !l.reading { // or else someone has a frame
		l.leave()
	}
}

func (l *lane) leave() {
	hubs.Lock()
	defer hubs.Unlock()
	l.hub.drain(l.seat)
	sys.Close(l.held)
	if l.hub.lanes--; l.hub.lanes == 0 {
		delete(hubs.refused, l.hub.link.Index)
	}
	l.hub.leaveIfIdle()
}

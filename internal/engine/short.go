package engine

import (
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport/slots"
	"github.com/weft-fabric/weft/internal/wire"
)

// These are the shortest of the short cuts, and are shaped by the compiler. Their
// arguments come in registers, and all that they use is inlined. One more call would
// have those registers saved on every path, and slow them by a fifth.

// ShortSize is the longest message that TrySend may take.
const ShortSize = slots.Inline - wire.BareHeader

// A Caller stands for the goroutine that makes a call.
type Caller uintptr

// Self returns the present one.
func Self() Caller { return Caller(sys.Goroutine()) }

// TrySend is PostSend for a message that can go straight into a slot of shared memory.
// The flags include the defaults.
func (e *Endpoint) TrySend(self Caller, buf []byte, to Addr, tag, context uint64, flags Flags, data uint64) bool {
	if !e.slotted.Load() {
		return false
	}
	w := e.w
	if !w.mu.Enter(uintptr(self)) {
		w.mu.LockSlowly(uintptr(self))
	}
	c, sink, size := e.recentConn(to), e.tx.sink, len(buf)
	flags = e.tx.plainFlags(flags, tag)
	how := wireFlags(flags)
	total := wire.PlainSize(how) + size
	if flags == 0 || c == nil || c.outSlots == nil || total > slots.Inline || !c.isClear(flags) || c.out.Len() > 0 || !c.outSlots.Takes() ||
		!e.tx.hasPlainRoom() || e.counted != 0 || size > e.cfg.InjectSize || flags&Report != 0 && !sink.isPlain() {
		w.unlock()
		return false
	}
	s := c.outSlots.Next()
	wire.PutPlain((*[wire.PlainHeader]byte)(s.Bytes[:]), how, size, tag, data)
	if dst := s.Bytes[total-size : total]; buffer.IsWords(size) {
		buffer.CopyWords(dst, buf)
	} else {
		for i, b := range buf { //nolint:staticcheck // copy is a call
			dst[i] = b
		}
	}
	c.outSlots.Publish(s, uint32(total))
	if flags&Report != 0 {
		entry := sink.next()
		entry.Context, entry.Flags, entry.Len, entry.Tag = context, flags&kindFlags|Send, size, tag
	}
	c.pay(0) // so short a payload is free
	c.written += uint64(total)
	w.expecting = c
	if !c.outSlots.Quiet() {
		c.slotted.Published()
	}
	if w.isLeftOver() {
		w.handOver()
	}
	w.mu.Unlock()
	return true
}

// TryRecv is PostRecv for a receive that can join the express lane. The flags
// include the defaults.
func (e *Endpoint) TryRecv(self Caller, buf []byte, from Addr, tag, context uint64, flags Flags, ignore uint64) bool {
	if !e.enabled.Load() || !e.express.allowed {
		return false
	}
	w, l := e.w, &e.express
	if !w.mu.Enter(uintptr(self)) {
		w.mu.LockSlowly(uintptr(self))
	}
	flags = e.rx.plainFlags(flags, tag|ignore)
	ok := flags&Report != 0 && !l.full() && e.rx.hasPlainRoom() && e.matchers[kindIndex(flags)].NoMessages()
	var p *peer
	if ok && (from != 0 || e.only != nil) {
		c := e.recentConn(from)
		if ok = c != nil && c.timer.Running() && (e.cfg.Directed || e.only != nil); ok {
			p = c.peer
			p.directed++
		}
	}
	if ok {
		r := l.at(l.tail)
		r.tag, r.ignore, r.context, r.flags = tag, ignore, context, flags|Recv
		r.buf, r.from = buf, p
		l.tail++
		e.rx.used++
	}
	if w.isLeftOver() {
		w.handOver()
	}
	w.mu.Unlock()
	return ok
}

// Receive implements [transport.Handler]. The stream may be split anywhere. This
// is the part for messages that are due to the head of the express lane.
func (c *conn) Receive(b []byte) {
	c.heard = true
	c.read += uint64(len(b))
	e := c.ep
	for l := &e.express; !l.empty() && c.isBetweenFrames(); {
		how, start, end := wire.ParsePlain(b)
		if end == 0 {
			break
		}
		r, size := l.at(l.head), end-start
		flags, tag := plainEnvelope(how, b)
		if !r.takes(flags, tag, c.peer) || size > len(r.buf) || !c.affordsAmply(size) || e.counted != 0 || !e.rx.sink.isPlain() ||
			e.matchers[kindIndex(flags)].Awaits(tag) {
			break
		}
		if l.head++; r.from != nil {
			c.peer.directed--
		}
		e.rx.used--
		c.traffic.ReceivedMessages++
		c.spend(size)
		entry, buf := e.rx.sink.next(), r.buf[:size]
		if how&wire.HasData != 0 {
			flags, entry.Data = flags|RemoteData, wire.PlainData(b)
		}
		entry.Context, entry.From, entry.Flags, entry.Len, entry.Tag = r.context, c.peer.addr, flags, size, tag
		entry.Buf, r.buf, r.from = buf, nil, nil
		if buffer.IsWords(size) {
			buffer.CopyWords(buf, b[start:end])
		} else {
			copy(buf, b[start:end])
		}
		if end == len(b) {
			return
		}
		b = b[end:]
	}
	c.receive(b)
}

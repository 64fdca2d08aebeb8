package bench

import (
	"cmp"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/buffers"
)

// buffer returns n bytes that last until l is closed.
func (l *link) buffer(n int) []byte {
	b, err := l.store.Host(n, l.Alloc)
	l.err = cmp.Or(l.err, err)
	return b
}

// place moves op's buffer to the device, if the run is on one, and returns it.
func (l *link) place(op *weft.Op) buffers.Buffer {
	b := buffers.Buffer{Host: op.Buf}
	if l.Memory != "" && l.err == nil {
		b, l.err = l.store.Device(op.Buf)
		l.placed = append(l.placed, b)
	}
	op.Buf, op.Device = b.Operand()
	return b
}

// expose returns the memory of a new region. After a failure it is just memory.
func (l *link) expose(size int, rights weft.Flags) []byte {
	if l.Mapped && l.err == nil {
		// A region that cannot be read is not mapped.
		if l.region, l.err = l.ep.Domain().AllocRegion(max(size, 1), rights|weft.RemoteRead); l.err == nil {
			l.remote = l.region.Remote().Slice(0, size)
			return l.region.Bytes()[:size]
		}
	}
	b := l.place(&weft.Op{Buf: l.buffer(size)})
	if l.err == nil {
		if l.region, l.err = b.Register(l.ep.Domain(), rights, nil); l.err == nil {
			l.remote = l.region.Remote()
		}
	}
	return b.Host
}

// A pool is the buffers of one direction, end to end. They take turns.
type pool struct {
	mem          []byte
	size, stride int
	slots        int
	turn         int // messages so far in this pass
}

// newPool has at least the given number of slots, and as many as fit the working set.
// Each has spare bytes at its end.
func (l *link) newPool(size, spare, slots int) pool {
	p := pool{size: size, stride: size + spare, slots: slots}
	if size > 1 {
		p.slots = max(slots, l.WorkingSet/p.stride)
	}
	p.mem = l.buffer(p.slots * p.stride)
	return p
}

func (p *pool) slot(i int) []byte { return p.mem[i%p.slots*p.stride:][:p.stride] }

// nextSend readies l.tx for its turn, and returns the endpoint to use.
func (l *link) nextSend() *weft.Endpoint {
	p, r := &l.out, l.routes[l.out.turn%len(l.routes)]
	l.tx.Buf, l.tx.Peer = p.slot(p.turn)[l.phase(p.turn):][:p.size], r.Peer
	p.turn++
	return r.Endpoint
}

// nextRecv is nextSend for a receive.
func (l *link) nextRecv() *weft.Endpoint {
	p, r := &l.in, l.routes[l.in.turn%len(l.routes)]
	l.rx.Buf, l.rx.Peer, l.rx.Context = p.slot(p.turn), r.Peer, uint64(l.phase(p.turn))
	p.turn++
	return r.Endpoint
}

package bench

import (
	"bytes"

	"github.com/weft-fabric/weft"
)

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

// phase returns where in the pattern of payloads a message starts. If it varies,
// a message that is stale or out of order shows.
func (l *link) phase(turn int) int {
	if !l.Verify {
		return 0
	}
	return turn % period
}

// nextSend readies l.tx for its turn, and returns the endpoint to use.
func (l *link) nextSend() *weft.Endpoint {
	p, r := &l.out, l.routes[l.out.turn%len(l.routes)]
	l.tx.Buf, l.tx.Peer = p.slot(p.turn)[l.phase(p.turn):][:p.size], r.peer
	p.turn++
	return r.ep
}

// nextRecv is nextSend for a receive.
func (l *link) nextRecv() *weft.Endpoint {
	p, r := &l.in, l.routes[l.in.turn%len(l.routes)]
	l.rx.Buf, l.rx.Peer, l.rx.Context = p.slot(p.turn), r.peer, uint64(l.phase(p.turn))
	p.turn++
	return r.ep
}

// check verifies one message.
func (l *link) check(b []byte, phase uint64) {
	if !bytes.Equal(b, l.model[phase:][:len(b)]) {
		l.err = checkPayload(b, int(phase))
	}
}

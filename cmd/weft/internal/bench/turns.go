package bench

import (
	"bytes"
	"fmt"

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

// nextSend readies l.txTurn for its turn, and returns the endpoint to use.
func (l *link) nextSend() *weft.Endpoint {
	p, r := &l.out, l.routes[l.out.turn%len(l.routes)]
	l.txTurn.Buf, l.txTurn.Peer = p.slot(p.turn)[l.phase(p.turn):][:p.size], r.peer
	p.turn++
	return r.ep
}

// nextRecv is nextSend for a receive.
func (l *link) nextRecv() *weft.Endpoint {
	p, r := &l.in, l.routes[l.in.turn%len(l.routes)]
	l.rxTurn.Buf, l.rxTurn.Peer, l.rxTurn.Context = p.slot(p.turn), r.peer, uint64(l.phase(p.turn))
	p.turn++
	return r.ep
}

func (l *link) sendInTurn() {
	if ep := l.nextSend(); l.Blocking {
		l.err = ep.Send(l.ctx, l.txTurn.Peer, tagData, l.txTurn.Buf)
	} else {
		l.posted(ep.PostSend(&l.txTurn))
	}
}

// recvInTurn is a blocking receive.
func (l *link) recvInTurn() {
	ep := l.nextRecv()
	var msg weft.Message
	if msg, l.err = ep.Recv(l.ctx, l.rxTurn.Peer, tagData, l.rxTurn.Buf); l.err == nil {
		l.arrived(&msg, l.rxTurn.Context)
	}
}

// swapInTurn is a blocking send and receive at once.
func (l *link) swapInTurn() {
	l.nextSend()
	ep := l.nextRecv()
	var msg weft.Message
	if msg, l.err = ep.SendRecv(l.ctx, &l.txTurn, &l.rxTurn); l.err == nil {
		l.arrived(&msg, l.rxTurn.Context)
	}
}

func (l *link) arrived(msg *weft.Message, phase uint64) {
	l.received += int64(msg.Len)
	if l.Verify && !bytes.Equal(msg.Buf, l.model[phase:][:msg.Len]) {
		l.err = fmt.Errorf("message: %w", checkPayload(msg.Buf, int(phase)))
	}
}

//go:build !portable

package verbs

import (
	"fmt"
	"net/netip"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
)

func (p *port) Listen(wanted bool) {
	if p.wanted = wanted; wanted && p.inbox.Len() > 0 {
		p.t.mark(&p.task)
	}
}

func (p *port) completed(done *rdma.Completion) {
	// A datagram that is too long is the only failure that leaves the queue pair working.
	if done.Status != rdma.Success && (done.ID&sendBit != 0 || done.Status != rdma.LocalLength) {
		p.fail(statusError(done.Status))
	}
	if done.ID&sendBit != 0 {
		p.done = done.ID&^sendBit + 1
	} else {
		b := p.filled(done)
		p.inbox.Push(b)
		if from, _, ok := p.parse(b); ok {
			p.heard(from, done.Source)
		}
	}
	p.t.mark(&p.task)
}

func (p *port) parse(b *buffer) (from netip.AddrPort, payload []byte, ok bool) {
	from, payload, ok = parseDatagram(b.data[min(rdma.GRH, b.size):b.size])
	if ip := from.Addr(); ip.IsLinkLocalUnicast() {
		from = netip.AddrPortFrom(ip.WithZone(p.name.Addr().Zone()), from.Port())
	}
	return from, payload, ok
}

func (p *port) fail(err error) {
	if p.err == nil && err != nil {
		p.err = err
		p.t.mark(&p.task)
	}
}

func (p *port) serve() {
	for p.h != nil && p.wanted && p.inbox.Len() > 0 && p.h.Wanted() > 0 {
		b := p.inbox.Pop()
		if from, payload, ok := p.parse(b); ok {
			p.from.addr = from
			p.h.Datagram(payload, &p.from)
		}
		if p.h == nil {
			p.realm.pool.give(b)
			return
		}
		p.idle = append(p.idle, b)
	}
	if p.err == nil && (len(p.idle) >= slack || p.posted < slack) {
		p.fail(p.post())
	}
	if p.flush(); p.blocked && (p.room() || p.err != nil) {
		p.blocked = false
		p.h.Writable()
	}
}

func (p *port) room() bool { return p.sends-p.done < portSends }

func (p *port) Send(to transport.Route, pieces [][]byte) error {
	r, ok := to.(*route)
	if !ok {
		return errno.Invalid.With("the route is of another provider")
	}
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	switch {
	case size > p.longest:
		return errno.MessageSize.With(fmt.Sprintf("a datagram can have %d bytes", p.longest))
	case p.err != nil:
		return p.err
	}
	way := p.find(r.addr)
	switch {
	case way.ah != nil && len(way.held) == 0 && p.room():
		p.transmit(way, pieces...)
	case way.ah != nil || !way.hold(pieces):
		p.blocked = true
		return errno.Again
	}
	return p.err
}

// transmit posts a datagram, for which there is room.
func (p *port) transmit(to *peer, pieces ...[]byte) {
	b := p.outbox[p.sends%portSends]
	putDatagramHeader(b.data, p.name)
	data := b.data[:datagramHeaderSize]
	for _, piece := range pieces {
		data = append(data, piece...)
	}
	s := &p.send[0]
	*s = rdma.Send{ID: sendBit | p.sends, Op: rdma.OpSend, Data: data, Key: b.key, AH: to.ah, Target: to.qp, RemoteKey: to.qkey}
	if len(data) <= p.qp.Inline() {
		s.Flags = rdma.Inline
	}
	if p.sends++; p.sends%portSignalEvery == 0 {
		s.Flags |= rdma.Signaled
	}
	p.fail(p.qp.PostSend(p.send[:]))
}

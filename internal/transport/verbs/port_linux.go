//go:build !portable

package verbs

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/inet"
)

const (
	// A port receives into at least this many buffers, and this many if the pool has extras.
	leastRecvs, portRecvs = 16, 256
	portSends             = 16
	portSignalEvery       = portSends / 2
	portLinger            = 250 * time.Millisecond
)

func longestDatagram(mtu int) int { return min(mtu, bufferSize-rdma.GRH) - datagramHeaderSize }

// A port is a UD queue pair, and a listener that tells peers its number.
type port struct {
	queue
	stock
	provider *Provider
	a        *adapter
	h        transport.PortHandler // nil once closed
	task     task
	leg      leg
	name     netip.AddrPort
	longest  int
	qp       rdma.QP
	err      error

	wanted bool
	inbox  list.FIFO[*buffer]
	from   route

	outbox      [portSends]*buffer
	sends, done uint64
	blocked     bool
	send        [1]rdma.Send

	peers   map[netip.AddrPort]*peer
	backlog []*peer      // whose held datagrams can go
	stale   [2][]rdma.AH // each closed a period later, when no request is using it
	timer   loop.Timer
}

var _ transport.Datagrammer = (*Transport)(nil)

// BindPort implements [transport.Datagrammer]. A queue pair belongs to one device,
// so a wildcard stands for the best address alone.
func (t *Transport) BindPort(name string, cfg *transport.Config, h transport.PortHandler) (transport.Port, error) {
	asked, err := inet.ParseLocal(name)
	if err != nil {
		return nil, err
	}
	own, err := t.p.own(asked.Addr(), cfg.Interface)
	if err != nil {
		return nil, err
	}
	p := &port{h: h, longest: longestDatagram(own.MTU), peers: map[netip.AddrPort]*peer{}}
	p.task.run, p.provider = p.serve, t.p
	if p.name, err = p.leg.bind(t, rdma.Datagrams, netip.AddrPortFrom(own.IP, asked.Port()), cfg, p.event); err != nil {
		return nil, err
	}
	if p.a, err = t.p.adapter(p.leg.id); err == nil {
		err = p.open(t, p.a, portRecvs+portSends+1, p)
	}
	if err != nil {
		p.leg.close()
		return nil, err
	}
	p.a.pool.need(leastRecvs + portSends)
	if err := p.equip(); err != nil {
		p.Close()
		return nil, p.a.explain(err)
	}
	return p, nil
}

func (p *port) equip() (err error) {
	cfg := rdma.QPConfig{Type: rdma.UD, CQ: p.cq, SendDepth: portSends + 1, RecvDepth: portRecvs, Inline: inlineWish}
	if p.qp, err = p.a.NewQP(cfg); err != nil {
		return err
	}
	if err := p.leg.id.Init(p.qp); err != nil {
		return err
	}
	for i := range p.outbox {
		if p.outbox[i], err = p.a.pool.take(); err != nil {
			return err
		}
	}
	for p.to = p.qp; len(p.idle) < portRecvs; {
		b := p.a.pool.extra()
		if b == nil && len(p.idle) >= leastRecvs {
			break
		} else if b == nil {
			if b, err = p.a.pool.take(); err != nil {
				return err
			}
		}
		p.idle = append(p.idle, b)
	}
	if err := p.post(); err != nil {
		return err
	}
	return p.leg.id.Listen()
}

func (p *port) Name() string { return p.name.String() }

func (*port) Join(string, bool) error { return errno.NoSys.With("verbs has no multicast") }

// event answers a look-up.
func (p *port) event(e rdma.Event) {
	if e.Kind == rdma.Request {
		_ = e.ID.Accept(rdma.Params{QP: p.qp.Number()}) // else the peer's datagrams are lost
		e.ID.Close()
	}
}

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
			p.a.pool.give(b)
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

// linger gives the datagrams that Send has taken a moment to leave.
func (p *port) linger() {
	wait := patience{limit: eagerRounds + int(portLinger/nap)}
	for held := true; held && p.err == nil && wait.wait(); {
		held = false
		p.leg.poll(0)
		for _, w := range p.peers {
			w.leg.poll(0)
			held = held || len(w.held) > 0
		}
		p.fetch()
		p.flush()
	}
	// An empty datagram, which no receiver passes on, reports the end of those before it.
	last := &p.send[0]
	if p.err == nil && last.AH != nil && last.Flags&rdma.Signaled == 0 {
		last.ID, last.Data, last.Flags = sendBit|p.sends, nil, rdma.Signaled
		p.sends++
		p.fail(p.qp.PostSend(p.send[:]))
	}
	for p.err == nil && last.AH != nil && p.done != p.sends && wait.wait() {
		p.fetch()
	}
}

func (p *port) Close() {
	if p.h == nil {
		return
	}
	p.h = nil
	p.linger()
	p.leg.close()
	closeQP(p.qp)
	for addr := range p.peers {
		p.forget(addr)
	}
	for range p.stale {
		p.closeStale()
	}
	p.t.loop.Stop(&p.timer)
	p.t.due.Drop(&p.task.node)
	p.queue.close()
	pool := &p.a.pool
	p.stock.close(pool)
	pool.give(p.outbox[:]...)
	for p.inbox.Len() > 0 {
		pool.give(p.inbox.Pop())
	}
	pool.need(-leastRecvs - portSends)
}

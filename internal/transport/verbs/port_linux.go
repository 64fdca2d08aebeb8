//go:build !portable

package verbs

import (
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

func longestDatagram(a rdma.Address) int {
	if a.Device.Info().IWARP {
		return 0
	}
	return min(a.MTU, bufferSize-rdma.GRH) - datagramHeaderSize
}

// A port is a UD queue pair, and a listener that tells peers its number.
type port struct {
	queue
	stock
	provider *Provider
	realm    *realm
	h        transport.PortHandler // nil once closed
	task     task
	leg      leg
	name     netip.AddrPort
	longest  int
	class    rdma.Class
	qp       rdma.QP
	alarm    *alarm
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
	if info := own.Device.Info(); info.IWARP {
		return nil, errno.NoSys.With(info.Name + " is an iWARP device, which has no datagrams")
	}
	p := &port{h: h, longest: longestDatagram(own), class: classOf(cfg), peers: map[netip.AddrPort]*peer{}}
	p.task.run, p.provider = p.serve, t.p
	if p.name, err = p.leg.bind(t, rdma.Datagrams, netip.AddrPortFrom(own.IP, asked.Port()), cfg, p.event); err != nil {
		return nil, err
	}
	if p.realm, err = t.p.realm(p.leg.id, realmOf(cfg)); err != nil {
		p.leg.close()
		return nil, err
	}
	if err := p.open(t, p.realm.adapter, portRecvs+portSends+1, p); err != nil {
		p.leg.close()
		p.realm.drop()
		return nil, err
	}
	p.realm.pool.need(leastRecvs + portSends)
	if err := p.equip(); err != nil {
		p.Close()
		return nil, p.realm.explain(err)
	}
	return p, nil
}

func (p *port) equip() (err error) {
	cfg := rdma.QPConfig{Type: rdma.UD, CQ: p.cq, SendDepth: portSends + 1, RecvDepth: portRecvs, Inline: inlineWish}
	if p.qp, err = p.realm.NewQP(cfg); err != nil {
		return err
	}
	p.alarm = newAlarm(p.t.loop, func() { p.fail(p.alarm.err()) })
	if err := p.leg.id.Watch(p.qp, p.alert); err != nil {
		return err
	}
	if err := p.leg.id.Init(p.qp); err != nil {
		return err
	}
	for i := range p.outbox {
		if p.outbox[i], err = p.realm.pool.take(); err != nil {
			return err
		}
	}
	for p.to = p.qp; len(p.idle) < portRecvs; {
		b := p.realm.pool.extra()
		if b == nil && len(p.idle) >= leastRecvs {
			break
		} else if b == nil {
			if b, err = p.realm.pool.take(); err != nil {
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

// alert passes over a port that goes down: datagrams are lost until that is up again.
func (p *port) alert(a rdma.Alert) {
	if a.Kind == rdma.Broken {
		p.alarm.tell(a)
	}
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
	p.alarm.move(nil)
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
	pool := &p.realm.pool
	p.stock.close(pool)
	pool.give(p.outbox[:]...)
	for p.inbox.Len() > 0 {
		pool.give(p.inbox.Pop())
	}
	pool.need(-leastRecvs - portSends)
	p.realm.drop()
}

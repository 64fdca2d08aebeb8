//go:build !portable

package verbs

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/inet"
)

type listener struct {
	t           *Transport
	leg         leg
	bound       netip.AddrPort
	name        netip.AddrPort // with a device's address for a wildcard
	realm       realmKey
	class       rdma.Class
	shared, xrc bool
	accept      func(transport.Conn) transport.Handler
}

// Bind implements [transport.Transport].
func (t *Transport) Bind(name string, cfg *transport.Config) (transport.Listener, error) {
	asked, err := inet.ParseLocal(name)
	if err != nil {
		return nil, err
	}
	own, err := t.p.own(asked.Addr(), cfg.Interface)
	if err != nil {
		return nil, err
	}
	if !asked.Addr().IsValid() {
		wildcard := netip.IPv6Unspecified()
		if own.Device.Info().IWARP {
			wildcard = inet.Unspecified(own.IP) // rdma_cm turns away IPv4 callers of an IPv6 listener there
		}
		asked = netip.AddrPortFrom(wildcard, asked.Port())
	}
	l := &listener{t: t, realm: realmOf(cfg), class: classOf(cfg), shared: cfg.Shared, xrc: wantsXRC(cfg)}
	if l.bound, err = l.leg.bind(t, rdma.Connections, asked, cfg, l.event); err != nil {
		return nil, err
	}
	l.name = netip.AddrPortFrom(own.IP, l.bound.Port())
	return l, nil
}

// bind opens l on an address, and returns that with its port.
func (l *leg) bind(t *Transport, service rdma.Service, addr netip.AddrPort, cfg *transport.Config, handle func(rdma.Event)) (netip.AddrPort, error) {
	err := inet.BindPort(addr, cfg, func(addr netip.AddrPort) error {
		// An ID that has failed to bind may be left tied to the device.
		id, err := t.p.lib.NewID(service)
		if err != nil {
			return err
		}
		if err = l.open(t.loop, id, handle); err == nil {
			err = cmp.Or(id.SetClass(classOf(cfg)), id.Bind(addr))
		}
		if err != nil {
			l.close()
		}
		return err
	})
	if err != nil {
		return addr, err
	}
	local, _ := l.id.Names()
	return netip.AddrPortFrom(addr.Addr(), local.Port()), nil
}

func (l *listener) Name() string { return l.name.String() }

func (l *listener) Origin() string {
	if inet.Wildcard(l.bound.Addr()) {
		return ""
	}
	return netip.AddrPortFrom(l.bound.Addr(), 0).String()
}

func (l *listener) Listen(accept func(transport.Conn) transport.Handler) error {
	l.accept = accept
	err := l.leg.id.Listen()
	if err == nil && l.xrc {
		l.t.listeners = append(l.t.listeners, l)
	}
	return err
}

func (l *listener) Close() {
	l.leg.close()
	l.t.listeners = slices.DeleteFunc(l.t.listeners, func(other *listener) bool { return other == l })
}

func (l *listener) event(e rdma.Event) {
	if e.Kind != rdma.Request {
		return
	}
	switch h, err := parseHello(e.Private); {
	case err != nil || h.kind > kindBack || e.ID.SetAckTimeout(ackTimeout) != nil:
		e.ID.Close()
	case h.kind == kindBack:
		l.t.calledBack(e, h)
	default:
		c := l.t.newConn(nil)
		if err := l.answer(c, e, h); err != nil {
			c.free()
		} else if h := l.accept(c); c.phase == open {
			c.h = h
		}
	}
}

func (l *listener) answer(c *conn, e rdma.Event, h hello) error {
	if err := c.in.open(l.t.loop, e.ID, c.inEvent); err != nil {
		return err
	}
	if err := c.locate(e.ID, l.realm); err != nil {
		return err
	}
	if h.kind == kindCall {
		return c.called(e, h, l)
	}
	if err := c.makeQP(e.ID, l.shared); err != nil {
		return err
	}
	c.reads, c.peers = c.limitReads(e.Reads), h.probed()
	if err := c.connectQP(e.ID); err != nil {
		return err
	}
	c.ready = true
	return e.ID.Accept(c.params(c.qp, c.reads, c.helloRC()))
}

func (c *conn) inEvent(e rdma.Event) {
	if !c.ended(&c.in, e) && e.Kind == rdma.Established && !c.realm.info.IWARP {
		c.established()
	}
}

// established notes that the peer is sending, as rdma_cm says or a message shows. On iWARP only a message does.
func (c *conn) established() {
	if c.xrc != nil {
		c.xrc.receiving = true
	}
	c.start()
}

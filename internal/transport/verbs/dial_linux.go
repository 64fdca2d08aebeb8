//go:build !portable

package verbs

import (
	"context"
	"net/netip"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/inet"
)

// maxReads is how many reads and atomics a connection asks to have under way.
const maxReads = 16

// A dial is a connection's progress through the addresses of its name.
type dial struct {
	from, to    netip.AddrPort
	rest        []netip.AddrPort
	cancel      context.CancelFunc // ends the name's look-up
	realm       realmKey
	class       rdma.Class
	shared, xrc bool
}

// Dial implements [transport.Transport].
func (t *Transport) Dial(name, local string, cfg *transport.Config, h transport.Handler) (transport.Conn, error) {
	from, err := inet.ParseLocal(local)
	if err != nil {
		return nil, err
	}
	c := t.newConn(h)
	c.dial = &dial{from: from, realm: realmOf(cfg), class: classOf(cfg), shared: cfg.Shared, xrc: wantsXRC(cfg)}
	if to, ok := inet.Parse(name); ok {
		if err := c.seek(t.p.target(to)); err != nil {
			c.free()
			return nil, err
		}
		return c, nil
	}
	c.dial.cancel = inet.ResolveOn(t.loop, name, func(addrs []netip.AddrPort, err error) {
		if c.phase == open {
			c.dial.rest = addrs
			c.tryNext(err)
		}
	})
	return c, nil
}

func (c *conn) seek(to netip.AddrPort) error {
	c.dial.to, c.blocked = to, true // so that the handler is told Writable, whether it has written or not
	return c.out.seek(c.t, rdma.Connections, c.dial.class, c.dial.from, to, c.outEvent)
}

// tryNext moves on to the next address. If there is none, err is the verdict.
func (c *conn) tryNext(err error) {
	for d := c.dial; len(d.rest) > 0; {
		to := d.rest[0]
		d.rest = d.rest[1:]
		c.release()
		if err = c.seek(c.t.p.target(to)); err == nil {
			return
		}
	}
	c.out.close()
	c.fail(err)
}

func (c *conn) outEvent(e rdma.Event) {
	switch c.calling = false; {
	case c.phase != open || c.err != nil:
		c.ended(&c.out, e)
		c.mark()
	case e.Kind == rdma.Rejected && c.xrc != nil && c.refused(e.Private):
	case e.Err != nil && !c.ready:
		c.tryNext(e.Err)
	case c.ended(&c.out, e):
	case e.Kind == rdma.RouteResolved:
		if err := c.request(); err != nil {
			c.tryNext(err)
		}
	case e.Kind == rdma.Response:
		c.fail(c.answered(e.Params))
	}
}

// request asks for the connection, now that its route is known.
func (c *conn) request() error {
	id := c.out.id
	if err := id.SetAckTimeout(ackTimeout); err != nil {
		return err
	}
	if c.xrc != nil {
		return c.joinXRCQP()
	}
	if err := c.locate(id, c.dial.realm); err != nil {
		return err
	}
	if port, ok := c.callBackPort(); ok {
		return c.call(port)
	}
	if err := c.makeQP(id, c.dial.shared); err != nil {
		return err
	}
	err := id.Connect(c.params(c.qp, maxReads, c.helloRC()))
	c.calling = err == nil && c.realm.info.IWARP
	return err
}

func (c *conn) params(qp rdma.QP, reads int, h hello) rdma.Params {
	return rdma.Params{QP: qp.Number(), SRQ: c.rxContext.shared(), Reads: c.limitReads(reads), Private: h.bytes()}
}

func (c *conn) limitReads(offered int) int { return min(offered, maxReads, c.realm.info.Reads) }

func (c *conn) answered(p rdma.Params) error {
	h, err := parseHello(p.Private)
	switch c.reads = c.limitReads(p.Reads); {
	case err != nil:
		return err
	case c.xrc == nil && h.kind != kindRC, c.xrc != nil && h.kind != c.xrc.kind:
		return errno.Protocol.With("an answer to something that was not asked")
	case c.xrc != nil:
		return c.xrcQPAnswered(h)
	}
	c.peers = h.probed()
	if err := c.connectQP(c.out.id); err != nil {
		return err
	}
	c.ready = true
	if err := c.out.id.Establish(); err != nil {
		return err
	}
	if c.start(); c.realm.info.IWARP {
		c.notifying = c.say(header{flags: flagNotice}) // the peer may not send before we have
	}
	return nil
}

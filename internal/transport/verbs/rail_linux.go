//go:build !portable

package verbs

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/transport"
)

var (
	_ transport.Devices = (*Transport)(nil)
	_ transport.Breaker = (*conn)(nil)
)

// A pinner pins in a realm as its connections do, whether there is one or not.
type pinner struct {
	adapter *adapter
	realm   realmKey
}

// Pinner implements [transport.Devices].
func (t *Transport) Pinner(ip netip.Addr, cfg *transport.Config) (transport.RailPinner, error) {
	own, err := t.p.own(ip, "")
	if err != nil {
		return nil, err
	}
	return &pinner{t.p.adapterOf(own.Device), realmOf(cfg)}, nil
}

func (p *pinner) Domain() string { return p.adapter.domain(p.realm) }

func (p *pinner) PinLike(first transport.Pin, b memory.Run, rights transport.Rights) (transport.Pin, error) {
	r, err := p.adapter.enter(p.realm)
	if err != nil {
		return nil, err
	}
	defer r.drop()
	if first == nil {
		return r.expose(b, r.iovaFor(b, rights), rights)
	}
	iova := first.Place().Addr
	if r.info.FixedIOVA && iova != b.Addr() {
		return nil, errno.NoSys.With(r.info.Name + " cannot name memory as another rail's device does")
	}
	return r.expose(b, iova, rights)
}

func (*pinner) IsByDMABuf(p transport.Pin) bool { return new(conn).IsByDMABuf(p) }

func (p *pinner) Declines() bool { return p.adapter.declines(p.realm) }

func (c *conn) Break() {
	if c.fail(errno.ConnAborted); c.qp != nil && c.qp.Break() != nil {
		c.stuck = true
	}
}

func (c *conn) IsBroken() bool { return c.err != nil }

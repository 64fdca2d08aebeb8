package sim

import (
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
)

func (c *conn) Export(b []byte) (transport.Place, transport.Pin, error) {
	if net := &c.w.Net; !net.Traits.Durable || c.w.chance(net.Decline) {
		return transport.Place{}, nil, errno.NotSupported
	}
	c.exports = append(c.exports, b)
	return transport.Place{Block: uint64(len(c.exports)), Key: c.guard}, nil, nil
}

func (c *conn) Revoke() { c.guard++ }

func (c *conn) Start(t *transport.Transfer) bool {
	w, owner := c.w, c.peer
	w.moved++
	w.now += w.upTo(20 * time.Microsecond) // the engine times it
	if owner.gone() || owner.guard != t.Key || w.chance(w.Net.Decline) {
		clear(t.Local.Host)
		return false
	}
	copy(t.Local.Host, owner.exports[t.Block-1][t.Addr:][:len(t.Local.Host)])
	t.Done()
	return true
}

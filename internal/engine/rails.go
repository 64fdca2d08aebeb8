package engine

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/engine/rails"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// If either side has rails, the connection of the handshake gives way to a stream over those.

// bonding is a connection's part in that.
type bonding struct {
	relay *rails.Relay // stands between it and a link that may yet give way
	bond  *rails.Bond  // the link's connection once it has
}

// relayed returns the handler for a link of c that may give way.
func (c *conn) relayed() transport.Handler {
	if len(c.ep.cfg.Rails) == 0 {
		return c
	}
	c.relay = &rails.Relay{Handler: c}
	return c.relay
}

// hasRails reports whether e has any for a connection, besides that itself.
func (e *Endpoint) hasRails(link transport.Conn) bool {
	ours := e.cfg.Rails[link.Traits().Name]
	if len(ours) != 1 {
		return len(ours) > 1
	}
	local, _ := link.Names()
	at, _ := netip.ParseAddrPort(local)
	return at.Addr().Unmap().WithZone("") != ours[0].Addr.Addr()
}

// wantsRails reports whether a caller's link is to give way.
func (e *Endpoint) wantsRails(link transport.Conn, request *wire.Hello) bool {
	_, can := e.cfg.Rails[link.Traits().Name]
	return can && request.Version != 0 && (request.Rails || e.hasRails(link))
}

// inheritRails has those of an accepted link admit as the passive endpoint did, and
// use its settings where e has none.
func (e *Endpoint) inheritRails(passive *Config, link transport.Conn) {
	cfg := &e.cfg
	cfg.Guard, cfg.Transport.Realm, cfg.Transport.Trusts = passive.Guard, passive.Transport.Realm, passive.Transport.Trusts
	if len(cfg.Rails[link.Traits().Name]) == 0 {
		cfg.Rails = passive.Rails
	}
	if cfg.Transport.PortHigh == 0 {
		cfg.Transport.PortLow, cfg.Transport.PortHigh = passive.Transport.PortLow, passive.Transport.PortHigh
	}
}

func (e *Endpoint) railSet() *rails.Set {
	if cfg := &e.cfg; e.rails == nil {
		e.rails = rails.NewSet(&e.w.Worker, rails.Config{
			Rails: cfg.Rails, Transport: cfg.Transport, Guard: cfg.Guard, MaxHandshakes: cfg.MaxHandshakes, Timeout: cfg.PeerTimeout, Log: cfg.Log,
		})
	}
	return e.rails
}

// acceptOnRails sends the acceptance h, which is the last that is outside of their records.
func (c *conn) acceptOnRails(h *wire.Hello) {
	h.Rails = true
	c.bond = c.ep.railSet().Accept(c.link.Conn, c.relay, c.name, h)
	c.link.Written += uint64(h.Len())
	c.attachBond()
}

// joinRails follows such an acceptance, behind which n bytes have come.
func (c *conn) joinRails(n int) error {
	if _, can := c.ep.cfg.Rails[c.link.Traits.Name]; !can || c.relay == nil {
		return errno.Protocol.With("rails on a connection that can have none")
	}
	c.bond = c.ep.railSet().Dialed(c.link.Conn, c.relay, c.name)
	c.link.Read -= uint64(n)
	c.attachBond()
	return nil
}

// attachBond has nothing framed until there is a rail, since memory cannot be exported before.
func (c *conn) attachBond() {
	c.link.Attach(c.bond.Conn())
	c.link.Blocked = true
}

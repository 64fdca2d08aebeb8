package session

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

// Bond returns the stream over rails, or nil.
func (c *Conn) Bond() *rails.Bond { return c.bond }

// relayed returns the handler for a link of c that may give way.
func (c *Conn) relayed() transport.Handler {
	if len(c.set.cfg.Rails) == 0 {
		return c.handler
	}
	c.relay = &rails.Relay{Handler: c.handler}
	return c.relay
}

// hasRails reports whether s has any for a connection, besides that itself.
func (s *Set) hasRails(link transport.Conn) bool {
	ours := s.cfg.Rails[link.Traits().Name]
	if len(ours) != 1 {
		return len(ours) > 1
	}
	local, _ := link.Names()
	at, _ := netip.ParseAddrPort(local)
	return at.Addr().Unmap().WithZone("") != ours[0].Addr.Addr()
}

// wantsRails reports whether a caller's link is to give way.
func (s *Set) wantsRails(link transport.Conn, request *wire.Hello) bool {
	_, can := s.cfg.Rails[link.Traits().Name]
	return can && request.Version != 0 && (request.Rails || s.hasRails(link))
}

// inheritRails has those of an accepted link admit as the passive endpoint did, and
// use its settings where s has none.
func (s *Set) inheritRails(passive *Config, link transport.Conn) {
	cfg := s.cfg
	cfg.Guard, cfg.Transport.Realm, cfg.Transport.Trusts = passive.Guard, passive.Transport.Realm, passive.Transport.Trusts
	if len(cfg.Rails[link.Traits().Name]) == 0 {
		cfg.Rails = passive.Rails
	}
	if cfg.Transport.PortHigh == 0 {
		cfg.Transport.PortLow, cfg.Transport.PortHigh = passive.Transport.PortLow, passive.Transport.PortHigh
	}
}

func (s *Set) railSet() *rails.Set {
	if cfg := s.cfg; s.rails == nil {
		s.rails = rails.NewSet(s.w, rails.Config{
			Rails: cfg.Rails, Transport: cfg.Transport, Guard: cfg.Guard, MaxHandshakes: cfg.MaxHandshakes, Timeout: cfg.PeerTimeout, Log: cfg.Log,
		})
	}
	return s.rails
}

// acceptOnRails sends the acceptance h, which is the last that is outside of their records.
func (c *Conn) acceptOnRails(h *wire.Hello) {
	h.Rails = true
	c.bond = c.set.railSet().Accept(c.Link.Conn, c.relay, c.name, h)
	c.Link.Written += uint64(h.Len())
	c.attachBond()
}

// joinRails follows such an acceptance, behind which n bytes have come.
func (c *Conn) joinRails(n int) error {
	if _, can := c.set.cfg.Rails[c.Link.Traits.Name]; !can || c.relay == nil {
		return errno.Protocol.With("rails on a connection that can have none")
	}
	c.bond = c.set.railSet().Dialed(c.Link.Conn, c.relay, c.name)
	c.Link.Read -= uint64(n)
	c.attachBond()
	return nil
}

// attachBond has nothing framed until there is a rail, since memory cannot be exported before.
func (c *Conn) attachBond() {
	c.Link.Attach(c.bond.Conn())
	c.Link.Blocked = true
}

package engine

import (
	"strings"

	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

const whyWary = "the device is not used, since " + transport.Untrusted

// A Path describes the connection to a peer.
type Path struct {
	Provider   string
	Libfabric  bool
	Encrypted  bool
	PassedOver string
	Device     string
	Staged     string
	Rails      string
}

// Path describes the open connection to a handle's peer.
func (e *Endpoint) Path(addr Addr) (path Path, err error) {
	if !e.enabled.Load() {
		return path, errNotEnabled
	}
	e.w.Lock()
	defer e.w.Unlock()
	p := e.only
	if !e.cfg.Connected {
		if p, err = e.peerAt(addr); err != nil {
			return path, err
		}
	}
	c := p.conn
	if c == nil || c.state != open {
		return path, errno.NotConnected
	}
	return c.path(), nil
}

func (c *conn) path() Path {
	traits, passedOver := &c.link.Traits, c.upgrade.PassedOver()
	if traits.Wary {
		passedOver = strings.TrimPrefix(passedOver+"; "+whyWary, "; ")
	}
	return Path{traits.Name, c.libfabric, traits.Encrypted, passedOver, c.deviceWay, c.whyStaged(), c.bond.String()}
}

func (e *Endpoint) choices() transport.Choices {
	return session.Choices(e.w.Transport, &e.cfg.Transport)
}

// goNear takes up the suggestion in a listener's refusal.
func (c *conn) goNear(refusal *wire.Hello) error {
	err := c.upgrade.Follow(refusal, c.link.Conn, c.ep.choices())
	if err == nil {
		c.dropLink()
		c.Schedule()
	}
	return err
}

func (c *conn) dialNear() {
	chooser, _ := c.w.Transport.(transport.Chooser)
	cfg, u := &c.ep.cfg, &c.upgrade
	var handler transport.Handler = c
	if u.Way != transport.Memory {
		handler = c.relayed()
	}
	link, err := cfg.Guard.Dial(c.w.Loop, c.name, handler, func(h transport.Handler) (transport.Conn, error) {
		return chooser.DialNear(u.Way, u.Name, u.FarSeen, &cfg.Transport, h)
	})
	if c.w.Rearm(); err != nil {
		c.goFar(err)
	} else {
		c.attach(link)
	}
}

// goFar gives up on the suggestion.
func (c *conn) goFar(why error) {
	if c.upgrade.GiveUp(why); c.upgrade.Way == transport.RDMA {
		c.ep.cfg.Log.Warn("falling back to tcp", "peer", c.name, "error", why)
	}
	c.dropLink()
	c.Schedule()
}

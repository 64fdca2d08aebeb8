package engine

import (
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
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
	p, err := e.peers.PeerAt(addr)
	if err != nil {
		return path, err
	}
	c := connOf(p.Handler())
	if c == nil || !c.IsOpen() {
		return path, errno.NotConnected
	}
	return c.path(), nil
}

func (c *conn) path() Path {
	traits, passedOver := &c.Link.Traits, c.PassedOver()
	if traits.Wary {
		passedOver = strings.TrimPrefix(passedOver+"; "+whyWary, "; ")
	}
	return Path{traits.Name, c.Libfabric, traits.Encrypted, passedOver, c.deviceWay, c.whyStaged(), c.Bond().String()}
}

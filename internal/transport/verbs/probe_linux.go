//go:build !portable

package verbs

import (
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
)

// A prober is the two bytes between which the probes of iWARP read. They mean nothing.
// An empty read would need none, but siw may end the connection on one.
type prober struct {
	probed *pin
	peers  transport.Place
}

func (c *conn) pinProbed() (err error) {
	if c.realm.info.IWARP {
		c.probed, err = c.realm.pin(make([]byte, 1), rdma.LocalWrite|rdma.RemoteWrite|rdma.RemoteRead)
	}
	return err
}

// probe returns a request that changes nothing, and ends once the peer's device has all before it.
func (c *conn) probe() rdma.Send {
	if p := c.probed; p != nil {
		return rdma.Send{Op: rdma.OpRead, Data: p.mem.Host, Key: p.local, RemoteAddr: c.peers.Addr, RemoteKey: uint32(c.peers.Key)}
	}
	return rdma.Send{Op: rdma.OpWrite}
}

func (c *conn) helloRC() hello {
	if c.probed == nil {
		return hello{kind: kindRC}
	}
	return hello{kind: kindRC, token: c.probed.remote, target: uint32(c.probed.iova), echo: uint32(c.probed.iova >> 32)}
}

// probed returns where the sender of an RC hello is probed on iWARP.
func (h hello) probed() transport.Place {
	return transport.Place{Addr: uint64(h.echo)<<32 | uint64(h.target), Key: uint64(h.token)}
}

//go:build !portable

package verbs

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
)

// An admission is whether the two queue pairs of a connection take more than messages.
type admission struct {
	barred   bool // ours does not
	admitted bool // the peer has said that its own does
}

// connectQP points c's queue pair at the peer's. In a guarded realm that is barred until Admit.
func (c *conn) connectQP(id rdma.ID) error {
	if c.realm.info.IWARP && c.reads == 0 {
		return errno.Protocol.With("the peer allows no reads, which iWARP needs to confirm a send")
	}
	if c.barred = c.realm.guarded() && !c.realm.info.IWARP; !c.barred {
		return id.Ready(c.qp, c.reads, rdma.AnyRemote)
	}
	if err := id.Ready(c.qp, c.reads, 0); err != nil {
		return err
	}
	allowed, _, err := c.qp.Query()
	if allowed != 0 {
		c.realm.cannotBar.Store(true)
	}
	return err
}

func (c *conn) Admit() {
	if !c.barred || c.err != nil {
		return
	}
	allow := rdma.AnyRemote
	if c.reads == 0 {
		allow = rdma.RemoteWrite // as rdma_cm would have it
	}
	err := c.qp.Allow(allow)
	c.barred = err != nil
	c.fail(err)
}

// leaks reports whether others could reach what r pins for a peer, although they are not trusted: by guessing
// where it is, or before they are admitted. Such a realm pins nothing for peers.
func (r *realm) leaks() bool {
	return !r.key.trusts && (r.info.FixedIOVA || r.info.IWARP || r.guarded() && r.cannotBar.Load())
}

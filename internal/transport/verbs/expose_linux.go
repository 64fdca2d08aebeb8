//go:build !portable

package verbs

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
)

// secretBits of an iova are random. Those below keep huge pages whole, and those above are for rails.
const secretBits = 1<<55 - hugePage

const hugePage = 2 << 20

// iovaFor returns a name for b that no peer can guess, as it could the device's key.
func (r *realm) iovaFor(b memory.Run, rights transport.Rights) uint64 {
	if rights&^transport.MayFill == 0 || r.info.FixedIOVA {
		return b.Addr()
	}
	return b.Addr()%hugePage | random.Uint64()&secretBits
}

func (c *conn) Pin(b memory.Run, rights transport.Rights) (transport.Pin, error) {
	if c.realm == nil {
		return nil, errno.NotConnected
	}
	return c.realm.expose(b, c.realm.iovaFor(b, rights), rights)
}

func (r *realm) expose(b memory.Run, iova uint64, rights transport.Rights) (transport.Pin, error) {
	if r.leaks() && (rights&^transport.MayFill != 0 || r.declines(r.key)) {
		return nil, errno.NoSys.With(r.info.Name + " is not used, since " + transport.Untrusted)
	}
	access, err := r.access(rights)
	if err != nil {
		return nil, err
	}
	p, err := r.lend(b, iova, access)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (*conn) IsByDMABuf(p transport.Pin) bool {
	if w, ok := p.(*window); ok {
		p = w.on
	}
	pin, ok := p.(*pin)
	return ok && pin.byDMABuf
}

// lend makes a pin that lasts for as long as a peer likes. Connections need locked memory too.
func (r *realm) lend(b memory.Run, iova uint64, access rdma.Access) (*pin, error) {
	size := uint64(len(b.Host))
	if err := r.budget.lend(size); err != nil {
		return nil, err
	}
	p, err := r.pinRun(b, iova, access)
	if err != nil {
		r.budget.repay(size)
		return nil, err
	}
	p.lent = size
	return p, nil
}

// Repin unpins first, since the kernel counts pages once for each registration.
func (c *conn) Repin(old transport.Pin, rights transport.Rights) (bool, error) {
	p, ok := old.(*pin)
	if !ok || c.realm == nil || c.realm.adapter != p.realm.adapter && !p.realm.key.sealed || c.realm.leaks() {
		return false, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	mem := p.mem
	access, err := c.realm.access(rights)
	if declined := err != nil || p.mr == nil || !p.deregister(); declined {
		return false, nil
	}
	if err = p.register(c.realm, mem, c.realm.iovaFor(mem, rights), access); err != nil {
		p.realm.budget.repay(p.lent)
	}
	return true, err
}

// Reserve pins b where no peer can reach it until a connection's Repin, which may be on any device.
// One whose atomics can be mixed with the processor's allows them too, if b may be written.
func (p *Provider) Reserve(b []byte, rights transport.Rights) ([]transport.Pin, error) {
	addresses, err := p.firstAddresses()
	if err != nil {
		return nil, err
	}
	pin, err := p.adapterOf(addresses[0].Device).reserve(b, rights)
	if err != nil {
		return nil, err
	}
	return []transport.Pin{pin}, nil
}

func (a *adapter) reserve(b []byte, rights transport.Rights) (*pin, error) {
	r, err := a.enter(realmKey{sealed: true})
	if err != nil {
		return nil, err
	}
	defer r.drop()
	if rights&transport.MayWrite != 0 && a.info.Atomics == rdma.GlobalAtomics {
		rights |= transport.MayUpdate
	}
	access, err := r.access(rights)
	if err != nil {
		return nil, err
	}
	return r.pin(b, access)
}

func (r *realm) access(rights transport.Rights) (access rdma.Access, err error) {
	if rights&transport.MayRead != 0 {
		access |= rdma.RemoteRead
	}
	if rights&transport.MayWrite != 0 {
		access |= rdma.RemoteWrite
	}
	if rights&transport.MayUpdate != 0 {
		if r.info.Atomics == rdma.NoAtomics {
			return 0, errno.NoSys.With(r.info.Name + " has no atomic operations")
		}
		access |= rdma.RemoteAtomic
	}
	if rights&^transport.MayRead != 0 {
		access |= rdma.LocalWrite
	}
	if access == rdma.LocalWrite && r.info.Windows {
		access |= rdma.Bindable
	}
	return access, nil
}

func (c *conn) Atomics() bool {
	return c.realm != nil && c.realm.info.Atomics == rdma.GlobalAtomics
}

func (c *conn) Domain() string {
	if c.realm == nil {
		return ""
	}
	return c.realm.domain(c.realm.key)
}

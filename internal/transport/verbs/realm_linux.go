//go:build !portable

package verbs

import (
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
)

// A realm is a protection domain, and what is shared in it. It serves the endpoints of one
// [transport.Config.Realm] on one device, and lasts while a connection, port or pin holds it.
type realm struct {
	*adapter
	rdma.PD
	key         realmKey
	holds       int // guarded by the adapter's lock
	pool, sinks pool
	sending     xrcQPList
}

type realmKey struct {
	name   string
	trusts bool
	sealed bool // it is for reserved memory, and never has a queue pair
}

func realmOf(cfg *transport.Config) realmKey { return realmKey{name: cfg.Realm, trusts: cfg.Trusts} }

// domain returns the name of the realm with a key, as [transport.Pinner] wants it.
func (a *adapter) domain(key realmKey) string {
	if key.trusts {
		return a.info.Name + "/trusts/" + key.name
	}
	return a.info.Name + "//" + key.name
}

// enter returns a realm, which the caller holds.
func (a *adapter) enter(key realmKey) (*realm, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.realms[key]
	if r == nil {
		pd, err := a.NewPD()
		if err != nil {
			return nil, err
		}
		r = &realm{adapter: a, PD: pd, key: key}
		r.pool.realm, r.sinks.realm, a.realms[key] = r, r, r
		r.pool.access, r.sinks.access = rdma.LocalWrite, rdma.LocalWrite|rdma.RemoteWrite
	}
	r.holds++
	return r, nil
}

// hold adds a holder, and reports false if the last has dropped r already.
func (r *realm) hold() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds > 0 {
		r.holds++
	}
	return r.holds > 0
}

func (r *realm) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds--; r.holds == 0 {
		delete(r.realms, r.key)
		r.Close()
	}
}

// realm enters the one with a key on the device that serves an ID.
func (p *Provider) realm(id rdma.ID, key realmKey) (*realm, error) {
	a, err := p.adapter(id)
	if err != nil {
		return nil, err
	}
	return a.enter(key)
}

func (r *realm) guarded() bool { return r.key.name != "" }

package weft

import (
	"cmp"
	"sync"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
)

// A Domain is one provider's access to the fabric. Objects can be bound to each
// other only within a domain.
type Domain struct {
	provider apiProvider
	avType   AVType
	users    usage
	regions  rma.Table
}

// OpenDomain opens the domain that info describes. Info may come from [GetInfo],
// or be as brief as a provider's name.
func OpenDomain(info Info) (*Domain, error) {
	info, err := info.complete()
	if err != nil {
		return nil, opError("open domain", Address{}, err)
	}
	return &Domain{provider: providerNamed(info.Provider), avType: info.Domain.AVType}, nil
}

// Close closes d. It fails with [ErrBusy] while anything made from d is open.
func (d *Domain) Close() error { return opError("close domain", Address{}, d.users.close()) }

// complete is Info.complete for an object of d.
func (d *Domain) complete(info Info) (Info, error) {
	if info.Provider = cmp.Or(info.Provider, d.provider.Name); providerNamed(info.Provider) != d.provider {
		return info, errno.Invalid.With("the domain is of provider " + d.provider.Name + ", not " + info.Provider)
	}
	info.Domain.AVType = d.avType
	return info.complete()
}

// adopt counts in an endpoint of some kind, and returns its description.
func (d *Domain) adopt(info Info, cfg *Config) (Info, *engine.Config, error) {
	info, err := d.complete(info)
	if err != nil {
		return info, nil, err
	}
	config, err := cfg.engineConfig(&info)
	if err != nil {
		return info, nil, err
	}
	config.Regions, config.Table = &d.regions, d.avType == AVTable
	return info, config, d.users.add()
}

// A usage counts the objects that depend on another.
type usage struct {
	mu     sync.Mutex
	count  int
	closed bool
}

var errObjectClosed = errno.BadState.With("the object is closed")

func (u *usage) add() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		return errObjectClosed
	}
	u.count++
	return nil
}

func (u *usage) done() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.count--
}

func (u *usage) close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.closed:
		return errObjectClosed
	case u.count > 0:
		return errno.Busy
	}
	u.closed = true
	return nil
}

// release ends a child's use of d, if err says that the child has closed.
func (d *Domain) release(what string, err error) error {
	if err == nil {
		d.users.done()
	}
	return opError("close "+what, Address{}, err)
}

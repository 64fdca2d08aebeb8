package ofi

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/libfabric"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/transport"
)

// A device is a connection on a provider that offloads.
type device struct{ *conn }

var _ transport.Device = device{}

// A pin is registered memory. The end of its domain ends the registrations.
//
// Only closing one takes a buffer back from a transfer that hangs. So this end's own transfers
// use another than peers do, which is made again after that.
type pin struct {
	remote libfabric.Region // nil if peers have no rights
	local  libfabric.Region // nil until it is needed
	access libfabric.Access
	domain *domain
	mem    memory.Run
}

const remoteAccess = libfabric.RemoteRead | libfabric.RemoteWrite

// register makes the registration that p is for, in the domain of c.
func (p *pin) register(c *conn, access libfabric.Access) error {
	region, err := c.hub.Register(p.mem, access)
	if err != nil {
		return fmt.Errorf("cannot pin %d bytes: %w", p.mem.Len(), err)
	}
	if p.remote, p.local, p.access = region, nil, access; access&remoteAccess == 0 {
		p.remote, p.local = nil, region
	}
	c.enter().add(p)
	return nil
}

// forTransfers returns the local registration.
func (p *pin) forTransfers(h *hub) (libfabric.Region, error) {
	if p.local == nil {
		region, err := h.Register(p.mem, p.access&^remoteAccess)
		if err != nil {
			return nil, err
		}
		p.local = region
	}
	return p.local, nil
}

func (p *pin) close() {
	for _, region := range [...]libfabric.Region{p.remote, p.local} {
		if region != nil {
			region.Close()
		}
	}
}

func (p *pin) Unpin() {
	p.close()
	p.domain.remove(p)
}

func (p *pin) Place() (place transport.Place) {
	if p.remote != nil {
		place.Addr, place.Key = p.remote.Remote()
	}
	return place
}

func (c device) Domain() string {
	if c.hub == nil {
		return ""
	}
	return c.enter().name
}

func (c device) Pin(b memory.Run, rights transport.Rights) (transport.Pin, error) {
	access, err := c.access(rights)
	if err != nil {
		return nil, err
	}
	p := &pin{mem: b}
	if err := p.register(c.conn, access); err != nil {
		return nil, err
	}
	return p, nil
}

func (c device) access(rights transport.Rights) (libfabric.Access, error) {
	access := libfabric.Source
	if rights&transport.MayRead != 0 {
		access |= libfabric.RemoteRead
	}
	if rights&transport.MayWrite != 0 {
		access |= libfabric.RemoteWrite
	}
	if rights&^transport.MayRead != 0 {
		access |= libfabric.Target
	}
	switch remote := access & remoteAccess; {
	case c.hub == nil:
		return 0, errno.NotConnected
	case c.common == 0 || remote&^c.common != 0 || rights&transport.MayUpdate != 0:
		return 0, errno.NoSys.With("the device at one end does not make such accesses by itself")
	}
	return access, nil
}

func (c device) Repin(old transport.Pin, rights transport.Rights) (bool, error) {
	p, ours := old.(*pin)
	access, err := c.access(rights)
	if declined := !ours || err != nil; declined {
		return false, nil
	}
	p.Unpin()
	return true, p.register(c.conn, access)
}

func (c device) Export(b []byte) (transport.Place, transport.Pin, error) {
	p, err := c.Pin(memory.Run{Host: b}, transport.MayRead)
	if err != nil {
		return transport.Place{}, nil, err
	}
	return p.Place(), p, nil
}

// Each export has a pin, and a device admits all peers.
func (device) Revoke() {}
func (device) Admit()  {}

func (device) Share(transport.Pin, memory.Run) transport.Pin { return nil }
func (device) Shares() bool                                  { return false }
func (device) IsByDMABuf(transport.Pin) bool                 { return false }
func (device) Declines() bool                                { return false }
func (device) Atomics() bool                                 { return false }

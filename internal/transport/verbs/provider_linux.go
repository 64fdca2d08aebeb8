//go:build !portable

package verbs

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/inet"
)

// A Provider holds what a process's transports share. It is safe for concurrent
// use, and holds nothing of the library's once they are closed.
type Provider struct {
	lib            rdma.Library
	budget         *budget
	firstAddresses func() ([]rdma.Address, error) // listing them costs far more than a pin

	mu       sync.Mutex // guards adapters
	adapters map[rdma.Device]*adapter
}

// An adapter is a device, and what a process shares on it.
type adapter struct {
	rdma.Device
	budget *budget
	info   rdma.Info

	mu     sync.Mutex // guards realms, and their holds
	realms map[realmKey]*realm

	cannotBar atomic.Bool // a queue pair has been seen to allow what it was not asked to
}

// New returns the provider for a library, of which there should be only one.
func New(lib rdma.Library) *Provider {
	return &Provider{lib: lib, budget: newBudget(lib), firstAddresses: sync.OnceValues(lib.Addresses), adapters: map[rdma.Device]*adapter{}}
}

// Opener returns what opens the transport, or nil if this system has none.
func (p *Provider) Opener() transport.Opener {
	return func(l *loop.Loop) transport.Transport {
		return &Transport{p: p, loop: l, awaited: map[uint32]*conn{}}
	}
}

// Devices lists the usable devices, best first, or says why there is none.
func (p *Provider) Devices() ([]Device, error) {
	addresses, err := p.lib.Addresses()
	if err != nil {
		return nil, err
	}
	devices := make([]Device, len(addresses))
	for i, a := range addresses {
		devices[i] = Device{a.Device.Info(), a.Interface, a.IP, a.MTU, longestDatagram(a)}
	}
	return devices, nil
}

// adapter returns the one that serves an ID.
func (p *Provider) adapter(id rdma.ID) (*adapter, error) {
	d, err := id.Device()
	if err != nil {
		return nil, err
	}
	return p.adapterOf(d), nil
}

func (p *Provider) adapterOf(d rdma.Device) *adapter {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.adapters[d]
	if a == nil {
		a = &adapter{Device: d, budget: p.budget, info: d.Info(), realms: map[realmKey]*realm{}}
		p.adapters[d] = a
	}
	return a
}

// own returns the device's address that a name's host stands for: itself, or for a
// wildcard the best one of its family, on the interface if that is not empty.
func (p *Provider) own(ip netip.Addr, iface string) (rdma.Address, error) {
	addresses, err := p.lib.Addresses()
	if err != nil {
		return rdma.Address{}, errno.AddrNotAvail.With(err.Error())
	}
	i := slices.IndexFunc(addresses, func(a rdma.Address) bool {
		if !inet.Wildcard(ip) {
			return a.IP.WithZone("") == ip.WithZone("")
		}
		return (iface == "" || strings.EqualFold(a.Interface, iface)) && (!ip.IsValid() || ip.Is4() == a.IP.Is4())
	})
	switch {
	case i >= 0:
		return addresses[i], nil
	case !inet.Wildcard(ip):
		return rdma.Address{}, errno.AddrNotAvail.With("no RDMA device has the address " + ip.String())
	case iface != "":
		return rdma.Address{}, errno.AddrNotAvail.With("no RDMA device has an address of the IP version needed on " + iface)
	}
	return rdma.Address{}, errno.AddrNotAvail.With("no RDMA device has an address of the IP version needed")
}

// target lets a destination that means this host lead to one of its devices, since
// these seldom have a loopback address.
func (p *Provider) target(to netip.AddrPort) netip.AddrPort {
	to = inet.Target(to)
	if ip := to.Addr(); ip.IsLoopback() || ip.IsUnspecified() {
		a, err := p.own(ip, "")
		if err != nil {
			a, err = p.own(netip.Addr{}, "")
		}
		if err == nil {
			return netip.AddrPortFrom(a.IP, to.Port())
		}
	}
	return to
}

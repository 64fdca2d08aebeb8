package provider

import (
	"slices"

	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/netif"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/verbs"
)

// verbsProvider has a device only in a program that imports package verbs.
var verbsProvider = &Provider{
	Name: verbs.Name, kin: []string{"auto"}, RailKinds: []string{verbs.Name}, Unencrypted: "the device moves the bytes itself",
	open: func(l *loop.Loop) transport.Transport {
		p, _ := verbs.Installed() // discovery has asked before
		return p.Opener()(l)
	},
	missing: func() error {
		_, err := verbs.Installed()
		return err
	},
	Pin: func(r *rma.Region) ([]transport.Pin, error) {
		p, _ := verbs.Installed()
		return p.Reserve(r.Mem.Host, r.Rights)
	},
	locate: locateDevices,
}

// locateDevices is locateIP among the addresses that a device has.
func locateDevices(n *fabric.Negotiation, hints Hints, env fabric.Env) ([]Place, error) {
	p, _ := verbs.Installed()
	devices, err := p.Devices()
	if err != nil {
		n.Refuse("provider", verbs.Name, err.Error())
		return nil, nil
	}
	locals, err := netif.List()
	if err != nil {
		return nil, err
	}
	deviceAt := func(a netif.Addr) int {
		return slices.IndexFunc(devices, func(d verbs.Device) bool { return d.IP.WithZone("") == a.IP.WithZone("") })
	}
	locals = slices.DeleteFunc(locals, func(a netif.Addr) bool { return deviceAt(a) < 0 })
	// Few devices have a loopback address, so for a peer on this host any will do.
	if to, ok := hints.Dest.AddrPort(); ok && (to.Addr().IsLoopback() || to.Addr().IsUnspecified()) && len(locals) > 0 {
		if _, routed := netif.Route(locals, to.Addr()); !routed {
			hints.Dest = fabric.IPAddress(verbs.Name, locals[0].IP, to.Port())
		}
	}
	return placeAmong(n, locals, hints, env, func(a netif.Addr, _ int) int { return devices[max(deviceAt(a), 0)].Datagram }), nil
}

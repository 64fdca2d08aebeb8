package setup

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/rails"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/netif"
	"github.com/weft-fabric/weft/internal/transport/inet"
	"github.com/weft-fabric/weft/internal/transport/verbs"
	"github.com/weft-fabric/weft/internal/wire"
)

// setRails finds the rails that r or the environment name, or else the default ones.
func (r *Request) setRails(cfg *engine.Config, env fabric.Env) error {
	kinds, names, setting := r.Provider.RailKinds, r.Rails, "Config.Rails"
	switch {
	case kinds != nil && cfg.MaxDatagram == 0:
	case len(names) == 0:
		return nil // the variable is for whichever endpoints can heed it
	default:
		return errno.NoSys.With("rails are for MSG and RDM endpoints on tcp, udp, verbs and auto")
	}
	if len(names) == 0 {
		names, setting = env.Rails, fabric.EnvRails.Name
	}
	var devices []verbs.Device
	if slices.Contains(kinds, verbs.Name) {
		devices = rdmaPorts()
	}
	cfg.Rails = map[string][]rails.Rail{}
	for _, kind := range kinds {
		cfg.Rails[kind] = nil
	}
	if len(names) == 0 {
		// An endpoint is on no device that its address would not have put it on. And XRC is
		// asked for to save queue pairs, of which rails would take one each.
		at, _ := inet.Parse(cfg.Name)
		if len(devices) > 1 && inet.Wildcard(at.Addr()) && env.Iface == "" && !cfg.Transport.XRC {
			for _, d := range devices[:min(len(devices), wire.MaxRails)] {
				cfg.Rails[verbs.Name] = append(cfg.Rails[verbs.Name], deviceRail(d, nil))
			}
		}
		return nil
	}
	if err := addRails(cfg.Rails, kinds, names, devices); err != nil {
		return errno.Invalid.With(setting + ": " + err.Error())
	}
	cfg.Transport.NoRDMA = len(devices) > 0 && len(cfg.Rails[verbs.Name]) == 0
	return nil
}

// rdmaPorts returns the best address of each interface that has an RDMA device.
func rdmaPorts() (ports []verbs.Device) {
	p, err := verbs.Installed()
	if err != nil {
		return nil
	}
	all, _ := p.Devices() // without them there are no rails
	for _, d := range all {
		if !slices.ContainsFunc(ports, func(other verbs.Device) bool { return other.Interface == d.Interface }) {
			ports = append(ports, d)
		}
	}
	return ports
}

// deviceRail returns the rail of d, whose subnet is among addrs. Those are looked up if they are nil.
func deviceRail(d verbs.Device, addrs []netif.Addr) rails.Rail {
	if addrs == nil {
		addrs, _, _ = netif.Configured() // without a subnet, it is paired by trying
	}
	subnet := netip.PrefixFrom(d.IP, d.IP.BitLen())
	if i := slices.IndexFunc(addrs, func(a netif.Addr) bool { return a.IP == d.IP }); i >= 0 {
		subnet = netip.PrefixFrom(d.IP, addrs[i].Subnet.Bits())
	}
	return rails.Rail{Name: d.Name, Addr: subnet, Interface: d.Interface, Seat: rails.Seat{Node: d.NUMA + 1, Bus: d.PCI}}
}

// addRails adds those that are named to each of kinds that they suit.
func addRails(to map[string][]rails.Rail, kinds, names []string, devices []verbs.Device) error {
	if len(names) > wire.MaxRails {
		return fmt.Errorf("%d rails, and the limit is %d", len(names), wire.MaxRails)
	}
	addrs, interfaces, err := netif.Configured()
	if err != nil {
		return err
	}
	onlyRDMA := kinds[0] == verbs.Name
	for _, name := range names {
		name = strings.TrimSpace(name)
		is := func(other string) bool { return strings.EqualFold(other, name) }
		if i := slices.IndexFunc(devices, func(d verbs.Device) bool { return is(d.Name) || is(d.Interface) }); i >= 0 {
			to[verbs.Name] = append(to[verbs.Name], deviceRail(devices[i], addrs))
			if name = devices[i].Interface; onlyRDMA {
				continue
			}
		}
		switch i := slices.IndexFunc(addrs, func(a netif.Addr) bool { return is(a.Interface) }); {
		case onlyRDMA:
			return fmt.Errorf("%q is no RDMA device that is up, nor the interface of one; there are %s", name, listRails(nil, devices))
		case i >= 0:
			to[kinds[0]] = append(to[kinds[0]], rails.On(addrs[i], addrs))
		case slices.ContainsFunc(interfaces, is):
			return fmt.Errorf("interface %q has no IP address", name)
		default:
			return fmt.Errorf("%q is no interface; there are %s", name, listRails(interfaces, devices))
		}
	}
	return nil
}

func listRails(names []string, devices []verbs.Device) string {
	for _, d := range devices {
		names = append(names, d.Name+" on "+d.Interface)
	}
	return strings.Join(names, ", ")
}

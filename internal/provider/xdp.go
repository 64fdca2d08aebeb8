package provider

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/netif"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/udp"
)

const xdpName = "xdp"

// xdpProvider is there only in a program that imports package xdp.
var xdpProvider = &Provider{
	Name: xdpName, kin: []string{"udp", "auto"},
	open: func(l *loop.Loop) transport.Transport { return udp.Installed.Load().Opener(l) },
	missing: func() error {
		if udp.Installed.Load() == nil {
			return errors.New("xdp on Linux, in a program that imports github.com/weft-fabric/weft/xdp")
		}
		return nil
	},
	locate: locateEthernet,
}

// locateEthernet is locateIP among the interfaces that xdp can use.
func locateEthernet(n *fabric.Negotiation, hints Hints, env fabric.Env) ([]Place, error) {
	bypass := udp.Installed.Load()
	// A program that tries whatever it is offered must not find itself around the firewall.
	if !namesXDP(cmp.Or(hints.providers(), fabric.EnvProvider.Value())) {
		n.Refuse("provider", "any", "xdp only by name, since it bypasses the host's firewall")
		return nil, nil
	}
	if err := bypass.Check(); err != nil {
		n.Refuse("provider", bypass.Name, errno.Detail(err))
		return nil, nil
	}
	locals, err := netif.List()
	if err != nil {
		return nil, err
	}
	if locals = slices.DeleteFunc(locals, func(a netif.Addr) bool { return !bypass.Suits(a) }); len(locals) == 0 {
		n.Refuse("domain.name", "an Ethernet interface that is up and has an address", "none")
		return nil, nil
	}
	return placeAmong(n, locals, hints, env, udpPayload), nil
}

func namesXDP(providers string) bool {
	list := fabric.ParseList(providers)
	return !list.Exclude && slices.Contains(list.Names, xdpName)
}

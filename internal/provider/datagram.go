package provider

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/netif"
	"github.com/weft-fabric/weft/internal/transport/udp"
)

// DatagramSizes are the longest messages that a DGRAM endpoint is asked to send, and to inject.
type DatagramSizes struct{ Message, Inject int }

// GrantDatagrams returns the longest datagram at a place, and reports whether that covers what is asked.
// If not, it records in n why. An mtu other than zero bounds the IP packets of UDP.
func (at Place) GrantDatagrams(n *fabric.Negotiation, asked DatagramSizes, mtu int) (size int, ok bool) {
	size, refused := at.datagram(mtu), len(n.Refusals)
	if size == 0 {
		n.Refuse("endpoint.type", "FI_EP_DGRAM", "no datagrams on "+at.Domain+", which is iWARP")
		return 0, false
	}
	n.Limit("endpoint.max_msg_size", asked.Message, size)
	n.Limit("tx.inject_size", asked.Inject, size)
	return size, len(n.Refusals) == refused
}

// MaxDatagram returns the longest datagram of an endpoint that is about to open at the best place for the hints.
// The place must cover what is asked, but an mtu other than zero may then lower the result.
func (p *Provider) MaxDatagram(hints Hints, asked DatagramSizes, mtu int, env fabric.Env) (int, error) {
	n := fabric.Negotiation{Provider: p.Name}
	hints.Dest = fabric.Address{}
	places, err := p.locate(&n, hints, env)
	if len(places) == 0 {
		return 0, cmp.Or(err, errno.AddrNotAvail.With(fabric.Join(n.Refusals, "; ")))
	}
	if _, ok := places[0].GrantDatagrams(&n, asked, 0); !ok {
		return 0, errno.Invalid.With(fabric.Join(n.Refusals, "; "))
	}
	return places[0].datagram(mtu), nil
}

// udpPayload returns the longest UDP datagram from a, within mtu unless that is zero.
func udpPayload(a netif.Addr, mtu int) int {
	size := udp.Payload(a.MTU, a.IP)
	if mtu > 0 {
		size = min(size, udp.Payload(mtu, a.IP.Unmap()))
	}
	return size
}

package provider

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
)

// CheckAddress refuses a hint of an address that p cannot use.
func (p *Provider) CheckAddress(n *fabric.Negotiation, field string, a fabric.Address) {
	if a != (fabric.Address{}) && !p.takes(a) {
		n.Refuse(field, a.String(), p.Name+":// addresses")
	}
}

// takes reports whether p can bind to or reach a.
func (p *Provider) takes(a fabric.Address) bool {
	return a.Provider == p.Name || slices.Contains(p.kin, a.Provider)
}

func (p *Provider) owns(a fabric.Address) error {
	switch {
	case p.takes(a):
		return nil
	case a == fabric.Address{}:
		return errno.Invalid.With("the address is empty")
	}
	schemes := strings.Join(append([]string{p.Name}, p.kin...), ":// or ") + "://"
	return errno.Invalid.With(fmt.Sprintf("%q is of provider %s, and this endpoint of %s: open one of %[2]s, or give an address that starts with %[4]s", a, a.Provider, p.Name, schemes))
}

// RemoteName returns the transport's name for a peer.
func (p *Provider) RemoteName(a fabric.Address) (string, error) {
	if err := p.owns(a); err != nil {
		return "", err
	}
	if _, port, _ := net.SplitHostPort(a.Name); port == "0" || a.Name == "" {
		return "", errno.Invalid.With(fmt.Sprintf("%q lacks the port or name to reach a peer by", a))
	}
	return a.Name, nil
}

// LocalName returns the transport's name to bind to, with any host resolved.
func (p *Provider) LocalName(a fabric.Address) (string, error) {
	if a == (fabric.Address{}) {
		return "", nil
	}
	if err := p.owns(a); err != nil {
		return "", err
	}
	host, port, err := net.SplitHostPort(a.Name)
	if _, numeric := a.AddrPort(); numeric || err != nil || host == "" {
		return a.Name, nil //nolint:nilerr // what does not split has no host
	}
	ips, err := net.DefaultResolver.LookupNetIP(context.Background(), "ip", host)
	if err != nil {
		return "", errno.AddrNotAvail.Wrap(err)
	}
	best := ips[0].Unmap()
	for _, ip := range ips {
		if ip = ip.Unmap(); ip.Is4() && !best.Is4() {
			best = ip
		}
	}
	return net.JoinHostPort(best.String(), port), nil
}

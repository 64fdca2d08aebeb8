package provider

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/weft-fabric/weft/internal/fabric"
)

// ParseAddress reads an address into its canonical form, and resolves no names.
// Text without a scheme is for defaultProvider.
func ParseAddress(s, defaultProvider string) (fabric.Address, error) {
	if strings.TrimSpace(s) == "" {
		return fabric.Address{}, errors.New("it is empty")
	}
	scheme, rest, found := strings.Cut(s, "://")
	if !found {
		scheme, rest = defaultProvider, s
	}
	scheme = strings.ToLower(strings.TrimSpace(scheme))
	rest = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(rest), "/"))

	switch scheme {
	case "fi_sockaddr_in":
		return readSockaddrText(rest, netip.IPv4Unspecified())
	case "fi_sockaddr_in6":
		return readSockaddrText(rest, netip.IPv6Unspecified())
	case "fi_sockaddr", "fi_sockaddr_ip":
		scheme = "auto"
	case "fi_shm":
		scheme = "shm"
	}
	p := Lookup(scheme)
	if p == nil {
		return fabric.Address{}, fmt.Errorf("unknown provider %q (known: %s)", scheme, known())
	}
	parseName := fabric.ParseIPName
	if p.Local {
		parseName = fabric.ParseSHMName
	}
	name, err := parseName(rest)
	return fabric.Address{Provider: p.Name, Name: name}, err
}

// readSockaddrText reads an address whose scheme names the family of wildcard.
func readSockaddrText(s string, wildcard netip.Addr) (fabric.Address, error) {
	host, port, err := fabric.ParseHostPort(s)
	if err != nil {
		return fabric.Address{}, err
	}
	if host == "" {
		return fabric.IPAddress("auto", wildcard, port), nil
	}
	// A v4-mapped address is IPv4 by now, but suits either scheme.
	ip, err := netip.ParseAddr(host)
	writtenAsV6 := strings.Count(s, ":") > 1
	if err == nil && ip.Is4() != wildcard.Is4() && writtenAsV6 == wildcard.Is4() {
		return fabric.Address{}, fmt.Errorf("%s is not of the scheme's IP version", host)
	}
	return fabric.Address{Provider: "auto", Name: fabric.JoinHostPort(host, port)}, nil
}

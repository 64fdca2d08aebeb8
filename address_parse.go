package weft

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"github.com/weft-fabric/weft/internal/errno"
)

// ParseAddress reads an address in one of these forms:
//
//	tcp://192.0.2.1:7000  tcp://[fe80::1%eth0]:7000  tcp://node2:7000
//	tcp://:7000           every interface
//	udp://node2:7000      as for tcp; so is verbs://
//	auto://node2:7000     likewise; those three take such an address too
//	shm://name            1 to 64 of A-Z a-z 0-9 . _ - with no leading dot
//	shm://:7000           the name "7000"; so is shm://localhost:7000
//	shm://                a name of Weft's choosing
//
// An auto endpoint takes the host and port of a tcp or udp address, and reaches them
// over TCP or, if it is a DGRAM endpoint, UDP.
//
// Text without a scheme is for auto, and a missing port is 0, which leaves the
// choice to Weft. libfabric's schemes fi_sockaddr, fi_sockaddr_in,
// fi_sockaddr_in6 and fi_shm are understood too. Stray spaces, a trailing
// slash and the case of schemes and host names do not matter.
//
// ParseAddress resolves no names. Its errors match [ErrInvalid].
func ParseAddress(s string) (Address, error) { return parseAddress(s, "auto") }

// parseAddress is ParseAddress with a choice of provider for text that has no
// scheme.
func parseAddress(s, defaultProvider string) (Address, error) {
	a, err := readAddress(s, defaultProvider)
	if err != nil {
		return Address{}, opError("parse address "+strconv.Quote(s), Address{}, errno.Invalid.Wrap(err))
	}
	return a, nil
}

func readAddress(s, defaultProvider string) (Address, error) {
	if strings.TrimSpace(s) == "" {
		return Address{}, errors.New("it is empty")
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
	p := lookupProvider(scheme)
	if p == nil {
		return Address{}, fmt.Errorf("unknown provider %q (known: %s)", scheme, knownProviders())
	}
	name, err := p.parseName(rest)
	return Address{p.name, name}, err
}

// readSockaddrText reads an address whose scheme names the family of wildcard.
func readSockaddrText(s string, wildcard netip.Addr) (Address, error) {
	host, port, err := parseHostPort(s)
	if err != nil {
		return Address{}, err
	}
	if host == "" {
		return ipAddress("auto", wildcard, port), nil
	}
	// A v4-mapped address is IPv4 by now, but suits either scheme.
	ip, err := netip.ParseAddr(host)
	writtenAsV6 := strings.Count(s, ":") > 1
	if err == nil && ip.Is4() != wildcard.Is4() && writtenAsV6 == wildcard.Is4() {
		return Address{}, fmt.Errorf("%s is not of the scheme's IP version", host)
	}
	return Address{"auto", joinHostPort(host, port)}, nil
}

// parseIPName returns the canonical form of a host and port.
func parseIPName(s string) (string, error) {
	host, port, err := parseHostPort(s)
	return joinHostPort(host, port), err
}

func joinHostPort(host string, port uint16) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(port))
}

// parseHostPort splits s into a canonical host, empty for the wildcard, and a
// port.
func parseHostPort(s string) (host string, port uint16, err error) {
	var digits string
	switch {
	case strings.HasPrefix(s, "["):
		inside, after, closed := strings.Cut(s[1:], "]")
		after = strings.TrimSpace(after)
		if !closed || after != "" && after[0] != ':' {
			return "", 0, errors.New("want [address]:port")
		}
		digits = strings.TrimPrefix(after, ":")
		host, err = canonicalIP(strings.TrimSpace(inside))
	case strings.Count(s, ":") > 1:
		if host, err = canonicalIP(s); err != nil {
			err = fmt.Errorf("%w; want host:port or [address]:port", err)
		}
	default:
		host, digits, _ = strings.Cut(s, ":")
		host, err = canonicalHost(strings.TrimSpace(host))
	}
	if digits = strings.TrimSpace(digits); err != nil || digits == "" {
		return host, 0, err
	}
	n, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("port %q is not a number from 0 to 65535", digits)
	}
	return host, uint16(n), nil
}

func canonicalIP(s string) (string, error) {
	ip, err := netip.ParseAddr(s)
	if err != nil {
		return "", fmt.Errorf("%q is not an IP address", s)
	}
	if strings.ContainsAny(ip.Zone(), "[]/:%") || strings.ContainsFunc(ip.Zone(), unicode.IsControl) {
		return "", fmt.Errorf("zone %q is not an interface's name or index", ip.Zone())
	}
	return ip.Unmap().String(), nil
}

// canonicalHost reads an IPv4 address, a host name or the wildcard.
func canonicalHost(s string) (string, error) {
	const maxHost, maxLabel = 253, 63
	if s == "" || s == "*" {
		return "", nil
	}
	if strings.Trim(s, "0123456789") == "" {
		return "", fmt.Errorf("%q is not a host; a port is written :%s", s, s)
	}
	if strings.Trim(s, "0123456789.") == "" {
		return canonicalIP(s)
	}
	name := strings.TrimSuffix(s, ".")
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabel || len(name) > maxHost || strings.ContainsFunc(label, notNameChar) {
			return "", fmt.Errorf("%q is not a host name", s)
		}
	}
	return strings.ToLower(s), nil
}

// parseSHMName returns the canonical form of a shared-memory name. A port on
// this host is a name too, so that one node and service suit every provider.
func parseSHMName(s string) (string, error) {
	const maxName = 64
	switch {
	case strings.Contains(s, ":"):
		return shmNameOfPort(s)
	case len(s) > maxName:
		return "", fmt.Errorf("the name is longer than %d characters", maxName)
	case strings.HasPrefix(s, "."):
		return "", errors.New("the name starts with a dot")
	case strings.ContainsFunc(s, notNameChar):
		return "", errors.New("a name may hold only letters, digits, '.', '_' and '-'")
	}
	return s, nil
}

func shmNameOfPort(s string) (string, error) {
	host, port, err := parseHostPort(s)
	if err != nil {
		return "", err
	}
	ip, _ := netip.ParseAddr(host)
	if host != "" && host != "localhost" && !ip.IsLoopback() && !ip.IsUnspecified() {
		return "", fmt.Errorf("shared memory does not reach host %q", host)
	}
	if port == 0 {
		return "", nil
	}
	return strconv.Itoa(int(port)), nil
}

func notNameChar(r rune) bool {
	alphanumeric := r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	return !alphanumeric && r != '.' && r != '_' && r != '-'
}

package fabric

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

// ParseIPName returns the canonical form of a host and port.
func ParseIPName(s string) (string, error) {
	host, port, err := ParseHostPort(s)
	return JoinHostPort(host, port), err
}

// JoinHostPort undoes ParseHostPort.
func JoinHostPort(host string, port uint16) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(port))
}

// ParseHostPort splits s into a canonical host, empty for the wildcard, and a
// port.
func ParseHostPort(s string) (host string, port uint16, err error) {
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

// ParseSHMName returns the canonical form of a shared-memory name. A port on
// this host is a name too, so that one node and service suit every provider.
func ParseSHMName(s string) (string, error) {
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
	host, port, err := ParseHostPort(s)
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

package weft

import (
	"net/netip"
	"strconv"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/provider"
)

// An Address names an endpoint: a provider, and a name that the provider
// understands. Addresses are comparable, and are equal if they read the same
// once parsed; host names are not resolved for that. The zero value is no
// address.
type Address struct {
	provider string
	name     string // canonical, as ParseAddress returns it
}

// ParseAddress reads an address in one of these forms:
//
//	tcp://192.0.2.1:7000  tcp://[fe80::1%eth0]:7000  tcp://node2:7000
//	tcp://:7000           every interface
//	udp://node2:7000      as for tcp; so are verbs:// and ofi://
//	auto://node2:7000     likewise; those take such an address too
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
	a, err := provider.ParseAddress(s, defaultProvider)
	if err != nil {
		return Address{}, opError("parse address "+strconv.Quote(s), Address{}, errno.Invalid.Wrap(err))
	}
	return addressOf(a), nil
}

func addressOf(a fabric.Address) Address { return Address{a.Provider, a.Name} }

func (a Address) inFabric() fabric.Address { return fabric.Address{Provider: a.provider, Name: a.name} }

// String returns a in the form "tcp://192.0.2.1:7000", or "" if a is zero.
func (a Address) String() string { return a.inFabric().String() }

// Provider returns the name of a's provider, or "" if a is zero.
func (a Address) Provider() string { return a.provider }

// Name returns what follows the scheme, such as "192.0.2.1:7000".
func (a Address) Name() string { return a.name }

// AddrPort returns a's IP address and port. It reports false if a holds no IP
// address, as with a host name, ":7000" or a shared-memory name.
func (a Address) AddrPort() (netip.AddrPort, bool) { return a.inFabric().AddrPort() }

// MarshalText returns the same text as String.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what [ParseAddress] does, and empty text as the zero
// Address. It leaves a alone on failure.
func (a *Address) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*a = Address{}
		return nil
	}
	parsed, err := ParseAddress(string(text))
	if err != nil {
		return err
	}
	*a = parsed
	return nil
}

// GobEncode returns the text, since the binary form does not name the provider.
func (a Address) GobEncode() ([]byte, error) { return a.MarshalText() }

// GobDecode reads what GobEncode returns.
func (a *Address) GobDecode(text []byte) error { return a.UnmarshalText(text) }

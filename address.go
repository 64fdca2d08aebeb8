package weft

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/fabric"
)

// An Address names an endpoint: a provider, and a name that the provider
// understands. Addresses are comparable, and are equal if they read the same
// once parsed; host names are not resolved for that. The zero value is no
// address.
type Address struct {
	provider string
	name     string // canonical, as the provider's parseName returns it
}

// ipAddress returns the provider's address for an IP address and port.
func ipAddress(provider string, ip netip.Addr, port uint16) Address {
	return addressOf(fabric.IPAddress(provider, ip, port))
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

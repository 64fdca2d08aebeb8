package weft

import "github.com/weft-fabric/weft/internal/provider"

// Providers returns the names of the providers that this system has, in the
// order of [GetInfo]'s results. FI_PROVIDER does not narrow it. Xdp, which GetInfo
// offers only by name, is among them only if FI_PROVIDER names it.
func Providers() []string { return provider.Available() }

// An apiProvider gives a provider's names, failures and events their public form.
type apiProvider struct{ *provider.Provider }

func providerNamed(name string) apiProvider { return apiProvider{provider.Lookup(name)} }

// address returns the address of a transport's name, if there is one.
func (p apiProvider) address(name string) Address {
	if name == "" {
		return Address{}
	}
	return Address{p.Name, name}
}

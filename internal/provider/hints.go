package provider

import (
	"cmp"
	"strings"

	"github.com/weft-fabric/weft/internal/fabric"
)

// Hints are what a program asks of the provider and its place on this host. A zero field asks for nothing.
type Hints struct {
	Provider       string // a list, as in FI_PROVIDER
	Fabric, Domain string // over IP, the subnet and the interface
	Src, Dest      fabric.Address
	IPVersion      int // 4 or 6
}

// providers returns the list of providers that h names, by itself or by an address.
func (h Hints) providers() string {
	return cmp.Or(strings.TrimSpace(h.Provider), h.Src.Provider, h.Dest.Provider)
}

package provider

import (
	"slices"

	"github.com/weft-fabric/weft/internal/fabric"
)

// Select returns the providers that the hints, or failing them the
// environment, ask for. The mismatches explain a choice that the caller may
// not expect.
func Select(hints Hints) (chosen []*Provider, why []fabric.Mismatch) {
	field, list := "provider", hints.providers()
	fromEnv := list == ""
	if fromEnv {
		field, list = fabric.EnvProvider.Name, fabric.EnvProvider.Value()
	}
	parsed := fabric.ParseList(list)
	var named []*Provider
	for _, name := range parsed.Names {
		switch p := Lookup(name); {
		case p != nil:
			named = append(named, p)
		case !fromEnv:
			return nil, []fabric.Mismatch{{Field: field, Asked: name, Offered: known()}}
		case !parsed.Exclude:
			named = append(named, counterparts(name)...)
		}
	}
	for _, p := range All {
		if slices.Contains(named, p) != parsed.Exclude {
			if p.onFabric != nil && !slices.Contains(parsed.Names, p.Name) && p.absence() != nil {
				// It stays missing. Looking for a fabric that is meant for another would load libfabric.
				p = &Provider{Name: p.Name, missing: p.missing}
			}
			chosen = append(chosen, p)
		} else if fromEnv {
			why = append(why, fabric.Mismatch{Provider: p.Name, Field: field, Asked: list, Offered: p.Name})
		}
	}
	if len(chosen) == 0 {
		return nil, []fabric.Mismatch{{Field: field, Asked: list, Offered: known()}}
	}
	return chosen, why
}

// counterparts returns the providers for a name that only libfabric has, with which FI_PROVIDER is shared.
func counterparts(name string) []*Provider {
	switch own := fabric.Counterpart(name); {
	case name == "weft":
		return All
	case own == ofiProvider.Name:
		// Auto moves to that fabric where it can, and works also for a program or a peer without it.
		return []*Provider{Lookup("auto"), ofiProvider}
	default:
		return []*Provider{Lookup(own)}
	}
}

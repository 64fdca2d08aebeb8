package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Negotiation holds hints against one provider's offer, field by field. Each step returns
// what is granted and collects what is refused, so that one pass finds every reason.
// A hint of zero asks for nothing.
type Negotiation struct {
	Provider string
	Refusals []Mismatch
}

// Refuse records that the provider cannot honor a hint.
func (n *Negotiation) Refuse(field, asked, offered string) {
	n.Refusals = append(n.Refusals, Mismatch{n.Provider, field, asked, offered})
}

// Name grants a fabric's or domain's name. An offer that has none leaves the
// check to whoever looks at the host's interfaces.
func (n *Negotiation) Name(field, asked, offered string) string {
	if offered != "" && !NameMatches(asked, offered) {
		n.Refuse(field, asked, offered)
	}
	return cmp.Or(offered, strings.TrimSpace(asked))
}

// NameMatches reports whether a hint is blank or, but for case and spaces around it, is name.
func NameMatches(asked, name string) bool {
	asked = strings.TrimSpace(asked)
	return asked == "" || strings.EqualFold(asked, name)
}

// Limit grants the whole of a limit, provided that it covers what is asked.
func (n *Negotiation) Limit(field string, asked, most int) int {
	switch {
	case asked < 0:
		n.Refuse(field, strconv.Itoa(asked), "0 to "+strconv.Itoa(most))
	case asked > most:
		n.Refuse(field, strconv.Itoa(asked), "at most "+strconv.Itoa(most))
	}
	return most
}

// Size grants exactly what is asked, up to a limit. The default is preset.
func (n *Negotiation) Size(field string, asked, preset, most int) int {
	n.Limit(field, asked, most)
	return cmp.Or(asked, preset)
}

// A Named value is one of libfabric's enumerations or sets, which a refusal can spell out.
type Named interface {
	~uint32 | ~uint64
	fmt.Stringer
}

// GrantOneOf grants the value asked for if it is among those offered. The default is preset.
func GrantOneOf[T Named](n *Negotiation, field string, asked, preset T, offered ...T) T {
	if asked != 0 && !slices.Contains(offered, asked) {
		n.Refuse(field, asked.String(), Join(offered, " or "))
	}
	return cmp.Or(asked, preset)
}

// GrantSet grants the whole of a set, provided that it covers what is asked.
// A refusal names only the members that are missing.
func GrantSet[T Named](n *Negotiation, field string, asked, offered T) T {
	if missing := asked &^ offered; missing != 0 {
		n.Refuse(field, missing.String(), offered.String())
	}
	return offered
}

// RequireModes returns the duties that a provider needs, provided that the
// caller accepts them.
func RequireModes[T Named](n *Negotiation, field string, accepted, needed T) T {
	if needed&^accepted != 0 {
		n.Refuse(field, accepted.String(), "only with "+needed.String())
	}
	return needed
}

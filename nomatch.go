package weft

import (
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
)

// A NoMatchError tells why [GetInfo] found nothing. It matches [ErrNoData].
type NoMatchError struct {
	// Mismatches holds the hints that each provider refused. Of a provider's
	// endpoint types, the one that came closest speaks for it.
	Mismatches []Mismatch `json:"mismatches"`
}

// Error gives each mismatch.
func (e *NoMatchError) Error() string {
	return "weft: no provider matches: " + joinMismatches(e.Mismatches)
}

// Unwrap returns the class of the failure.
func (e *NoMatchError) Unwrap() []error { return []error{ErrNoData, errno.NoData} }

// A Mismatch is one hint that one provider cannot honor.
type Mismatch struct {
	Provider string `json:"provider"` // empty if the choice of provider is itself at fault
	Field    string `json:"field"`    // as in Info's JSON, such as "tx.size", or an environment variable
	Asked    string `json:"asked"`
	Offered  string `json:"offered"`
}

// String returns m in the form "tcp: tx.iov_limit: asked for 64, on offer: at most 16".
func (m Mismatch) String() string {
	s := m.Field + ": asked for " + m.Asked + ", on offer: " + m.Offered
	if m.Provider == "" {
		return s
	}
	return m.Provider + ": " + s
}

func joinMismatches(list []Mismatch) string {
	texts := make([]string, len(list))
	for i, m := range list {
		texts[i] = m.String()
	}
	return strings.Join(texts, "; ")
}

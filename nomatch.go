package weft

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
)

// A NoMatchError tells why [GetInfo] found nothing. It matches [ErrNoData].
type NoMatchError struct {
	// Mismatches holds the hints that each provider refused. Of a provider's
	// endpoint types, the one that came closest speaks for it.
	Mismatches []Mismatch `json:"mismatches"`
}

// Error gives each mismatch.
func (e *NoMatchError) Error() string {
	return "weft: no provider matches: " + fabric.Join(e.Mismatches, "; ")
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
func (m Mismatch) String() string { return fabric.Mismatch(m).String() }

func noMatch(refusals []fabric.Mismatch) *NoMatchError {
	e := new(NoMatchError)
	for _, m := range refusals {
		e.Mismatches = append(e.Mismatches, Mismatch(m))
	}
	return e
}

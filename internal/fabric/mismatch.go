package fabric

import (
	"fmt"
	"strings"
)

// A Mismatch is one hint that one provider cannot honor. Provider is empty if the choice of provider is itself at fault.
type Mismatch struct{ Provider, Field, Asked, Offered string }

// String returns m in the form "tcp: tx.iov_limit: asked for 64, on offer: at most 16".
func (m Mismatch) String() string {
	s := m.Field + ": asked for " + m.Asked + ", on offer: " + m.Offered
	if m.Provider == "" {
		return s
	}
	return m.Provider + ": " + s
}

// Join lists values for a message, with sep between them.
func Join[T fmt.Stringer](values []T, sep string) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.String()
	}
	return strings.Join(texts, sep)
}

package control

import (
	"encoding/json"
	"fmt"
	"testing"
)

// Releases tell each other their versions in these, so no version may change them.
func TestOpeningHasItsGoldenBytes(t *testing.T) {
	for want, m := range map[string]Message{
		`8000000000000000 {"service":"ping","version":1}`: hello{Service: "ping", Version: 1},
		`8000000000000001 {}`:                             welcome{},
		`8000000000000001 {"error":"no"}`:                 welcome{Status{"no"}},
	} {
		text, err := json.Marshal(m)
		if got := fmt.Sprintf("%x %s", m.Tag(), text); err != nil || got != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

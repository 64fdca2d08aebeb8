// Package property runs rapid's property tests repeatably.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check is [rapid.Check] with a fixed seed, unless -rapid.seed gives another.
// The seed reproduces a failure, so none is written into the source tree.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}

// Index draws an index into a slice of length n. It skips the action if there is none.
func Index(t *rapid.T, n int) int {
	if n == 0 {
		t.Skip("nothing to choose from")
	}
	return rapid.IntRange(0, n-1).Draw(t, "index")
}

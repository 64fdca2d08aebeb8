package sample

import (
	"strings"
	"testing"
)

func TestFirstUntiledFindsEveryByte(t *testing.T) {
	for _, unit := range []string{"x", "abc", "longer than the buffer"} {
		b := Tile(make([]byte, 20), []byte(unit))
		if want := strings.Repeat(unit, 20)[:20]; string(b) != want || FirstUntiled(b, []byte(unit)) != -1 {
			t.Fatalf("got %q, want %q", b, want)
		}
		for i := range b {
			b[i]++
			if got := FirstUntiled(b, []byte(unit)); got != i {
				t.Errorf("%q: found a change at %d at %d", unit, i, got)
			}
			b[i]--
		}
	}
}

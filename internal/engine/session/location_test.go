package session

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/wire"
)

func TestOnlyAnUnchangedSourceShowsWhereACallerListens(t *testing.T) {
	card := wire.Card{Name: "10.0.0.9:7000", Port: 7000, Listens: 7000, Source: netip.MustParseAddrPort("10.0.0.1:5555")}
	for _, test := range []struct {
		remote string
		isC    bool
		at     string
		names  []string
	}{
		{"10.0.0.1:5555", false, "10.0.0.1:7000", []string{"10.0.0.1:7000", "10.0.0.9:7000"}},
		{"10.0.0.1:6666", false, "10.0.0.1:6666", []string{"10.0.0.1:6666", "10.0.0.9:7000", "10.0.0.1:7000"}},
		{"192.0.2.1:5555", false, "192.0.2.1:5555", []string{"192.0.2.1:5555", "10.0.0.9:7000", "192.0.2.1:7000"}},
		{"192.0.2.1:5555", true, "192.0.2.1:7000", []string{"192.0.2.1:7000"}},
		{"name", false, "name", []string{"name", "10.0.0.9:7000"}},
	} {
		l := Locate(&card, test.remote, test.isC)
		if got := slices.Collect(l.Names); !l.IsAt(test.at) || l.IsAt(card.Name) || !slices.Equal(got, test.names) {
			t.Errorf("from %s: %+v with the names %v", test.remote, l, got)
		}
	}
}

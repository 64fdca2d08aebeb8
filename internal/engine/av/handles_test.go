package av

import (
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestRoutesAreFoundByPeerAndByEntry(t *testing.T) {
	var h Handles[string]
	a, b := new("a"), new("b")
	for addr, p := range map[Addr]*string{3: a, 5: b, Addr(3).At(2): b, Addr(5).At(1): a} {
		h.Route(addr, p)
	}
	if got := slices.Collect(h.RoutesTo(b)); !slices.Equal(got, []Addr{5, Addr(3).At(2)}) {
		t.Errorf("routes to b: %x", got)
	}
	if got := slices.Collect(h.RoutesOf(3)); !slices.Equal(got, []Addr{3, Addr(3).At(2)}) {
		t.Errorf("routes of entry 3: %x", got)
	}
	if h.Route(Addr(3).At(2), nil); h.Routed(Addr(3).At(2)) != nil || h.Routed(3) != a || h.Routed(4) != nil || h.Recent(5, nil) != b {
		t.Error("forgetting one route has not left just the others")
	}
}

func TestARecentAliasIsNeverMistakenForAnother(t *testing.T) {
	l := expect.Value(loop.New(nil))(t)
	defer l.Close()
	var h Handles[string]
	const first, twin = Stranger | 7, Stranger | (7 + recentAliases)
	a, b, heir := new("a"), new("b"), new("heir")
	h.Alias(first, a)
	if h.Alias(twin, b); h.Recent(first, nil) != nil || h.Recent(twin, nil) != b || h.Recent(0, nil) != nil {
		t.Error("aliases that end alike are mixed up")
	}
	if h.Aliased(first) != a || h.Recent(first, nil) != a {
		t.Error("a search does not make an alias recent")
	}
	h.Alias(first, heir)
	if h.Unalias(l, first, a, *a); h.Recent(first, nil) != heir || h.Aliased(first) != heir {
		t.Error("the former owner has taken an alias from its heir")
	}
	h.Unalias(l, twin, b, *b)
	if name, _ := h.Departed(twin); name != "b" || h.Aliased(twin) != nil || h.Recent(twin, nil) != nil {
		t.Errorf("an alias that has been dropped is named %q, and leads to %v", name, h.Aliased(twin))
	}
}

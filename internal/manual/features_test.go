package manual

import (
	"errors"
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// capabilities returns the constants of type weft.Caps, by name.
func (s *scope) capabilities() map[string]weft.Caps {
	caps := make(map[string]weft.Caps)
	for _, name := range s.packages["weft"].Scope().Names() {
		if c, ok := s.lookup(name).(*types.Const); ok && c.Type() == s.lookup("Caps").Type() {
			value, _ := constant.Uint64Val(c.Val())
			caps[name] = weft.Caps(value)
		}
	}
	return caps
}

// discovered returns what a cell of the table should say.
func discovered(t *testing.T, provider string, c weft.Caps) string {
	t.Helper()
	if c == weft.CapSourceErr {
		c |= weft.CapSource // it is not granted alone
	}
	var names []string
	for _, typ := range []weft.EndpointType{weft.RDM, weft.MSG, weft.DGRAM} {
		_, err := weft.GetInfo(weft.Info{Provider: provider, Caps: c, Endpoint: weft.EndpointAttr{Type: typ}})
		if !errors.Is(err, weft.ErrNoData) {
			expect.OK(t, err)
			names = append(names, strings.TrimPrefix(typ.String(), "FI_EP_"))
		}
	}
	if names == nil {
		return "no"
	}
	return strings.Join(names, ", ")
}

func TestFeatureTableAgreesWithDiscovery(t *testing.T) {
	for _, setting := range weft.Settings() {
		t.Setenv(setting.Name, "")
	}
	caps, tab := loadScope(t).capabilities(), readPage(t, "docs/providers.md").table(t, "Features")
	wantSame(t, "capabilities", tab.column(1), slices.Collect(maps.Keys(caps)))
	for _, provider := range weft.Providers() {
		t.Run(provider, func(t *testing.T) {
			column := slices.Index(tab.head, "`"+provider+"`")
			if column < 0 {
				t.Fatal("it has no column")
			}
			for _, row := range tab.rows {
				for _, name := range spans(row[1]) {
					if got := discovered(t, provider, caps[name]); got != row[column] {
						t.Errorf("%s: the table says %q, and discovery %q", name, row[column], got)
					}
				}
			}
		})
	}
}

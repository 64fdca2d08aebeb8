package manual

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
)

func wantSame(t *testing.T, what string, listed, want []string) {
	t.Helper()
	slices.Sort(listed)
	if slices.Sort(want); !slices.Equal(listed, want) {
		t.Errorf("the page lists the %s\n%v, and the code has\n%v", what, listed, want)
	}
}

func TestSettingsListsEveryFieldAndVariable(t *testing.T) {
	tab := readPage(t, "docs/settings.md").table(t, "Endpoints")
	var fields, variables []string
	for field := range reflect.TypeFor[weft.Config]().Fields() {
		if field.IsExported() {
			fields = append(fields, "Config."+field.Name)
		}
	}
	for _, setting := range weft.Settings() {
		variables = append(variables, setting.Name)
	}
	isHint := func(name string) bool { return strings.HasPrefix(name, "Info.") }
	wantSame(t, "fields", slices.DeleteFunc(tab.column(0), isHint), fields)
	wantSame(t, "variables", tab.column(1), variables)
}

// The provider builds only with C's headers, so this reads its source.
func TestSettingsListsVariablesOfTheCProvider(t *testing.T) {
	listed := readPage(t, "docs/settings.md").table(t, "C programs").column(0)
	listed = slices.DeleteFunc(listed, func(name string) bool { return !strings.HasPrefix(name, "FI_WEFT_") })
	wantSame(t, "variables", listed, captures(regexp.MustCompile(`"(FI_WEFT_\w+)"`), read(t, "cmd/libweft-fi/settings.go")))
}

func TestSettingsListsVariablesThatJobsRead(t *testing.T) {
	source := read(t, "job/launch.go")
	for _, name := range readPage(t, "docs/settings.md").table(t, "Jobs").column(0) {
		if !strings.Contains(source, `"`+name+`"`) {
			t.Errorf("package job does not read %s", name)
		}
	}
}

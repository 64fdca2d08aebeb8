package main

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/weft-fabric/weft"
)

func formatSetting(s weft.Setting) string {
	return fmt.Sprintf("# %s\n# Default: %s\n%s=%s\n\n", s.Meaning, s.Default, s.Name, s.Value)
}

// formatSummary lays out an Info as fi_info does, and adds its addresses.
func formatSummary(info weft.Info) string {
	s := fmt.Sprintf("provider: %s\n    fabric: %s\n    domain: %s\n    type: %s\n    protocol: %s\n",
		info.Provider, info.Fabric, info.Domain.Name, info.Endpoint.Type, info.Endpoint.Protocol)
	if info.Src != (weft.Address{}) {
		s += "    src: " + info.Src.String() + "\n"
	}
	if info.Dest != (weft.Address{}) {
		s += "    dest: " + info.Dest.String() + "\n"
	}
	return s
}

// formatFields lists every field under its JSON name, which is also its name in a refusal.
func formatFields(v reflect.Value, indent string) string {
	var b strings.Builder
	for field, value := range v.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if value.Kind() == reflect.Struct && field.Type != reflect.TypeFor[weft.Address]() {
			fmt.Fprintf(&b, "%s%s:\n%s", indent, name, formatFields(value, indent+"    "))
		} else {
			fmt.Fprintf(&b, "%s%s: %s\n", indent, name, cmp.Or(fmt.Sprint(value), "none"))
		}
	}
	return b.String()
}

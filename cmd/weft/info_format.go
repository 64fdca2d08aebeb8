package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/weft-fabric/weft"
)

// printList writes items as a JSON array, or else each as format gives it.
func printList[T weft.Info | weft.Setting | memoryLine | string](w io.Writer, items []T, asJSON bool, format func(T) string) error {
	if asJSON {
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		return enc.Encode(items)
	}
	for _, item := range items {
		if _, err := io.WriteString(w, format(item)); err != nil {
			return err
		}
	}
	return nil
}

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

// formatAttributes lists every field under its JSON name, which is also its
// name in a refusal.
func formatAttributes(info weft.Info) string {
	return "---\n" + formatFields(reflect.ValueOf(info), "")
}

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

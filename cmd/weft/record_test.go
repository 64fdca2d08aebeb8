package main

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/bench"
	"github.com/weft-fabric/weft/internal/compat"
)

func TestRecordOfFlags(t *testing.T) {
	root := newRootCommand(new(console))
	root.InitDefaultCompletionCmd()
	compat.Check(t, "testdata/flags.txt", flagLines(root))
}

func flagLines(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden { // a program passes those only to itself
			return
		}
		name := cmd.CommandPath() + " --" + f.Name
		if f.NoOptDefVal == "" {
			lines = append(lines, name+" VALUE")
		} else {
			lines = append(lines, name)
		}
		if f.Shorthand != "" {
			lines = append(lines, name+" is -"+f.Shorthand)
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, flagLines(sub)...)
	}
	return lines
}

func TestRecordOfOutput(t *testing.T) {
	var lines []string
	for name, typ := range map[string]reflect.Type{
		"info":            reflect.TypeFor[weft.Info](),
		"info -e":         reflect.TypeFor[weft.Setting](),
		"info --memory":   reflect.TypeFor[memoryLine](),
		"ping":            reflect.TypeFor[pingLine](),
		"check (case)":    reflect.TypeFor[caseLine](),
		"check (totals)":  reflect.TypeFor[tally](),
		"check (fault)":   reflect.TypeFor[faultLine](),
		"check (soak)":    reflect.TypeFor[soakLine](),
		"bench":           reflect.TypeFor[bench.Result](),
		"bench allreduce": reflect.TypeFor[bench.AllreduceResult](),
		"version":         reflect.TypeFor[build](),
	} {
		lines = append(lines, jsonLines(name+" JSON ", typ)...)
	}
	heading, _ := csvRow(bench.Result{Latency: new(bench.Latency)})
	for i, column := range strings.Split(heading, ",") {
		lines = append(lines, fmt.Sprintf("bench CSV %02d %s", i+1, column))
	}
	for _, test := range bench.Tests {
		lines = append(lines, "bench test "+test.Name)
	}
	compat.Check(t, "testdata/output.txt", lines)
}

// jsonLines returns the path and the JSON type of each value in typ.
func jsonLines(path string, typ reflect.Type) (lines []string) {
	switch kind := typ.Kind(); {
	case kind == reflect.String || typ.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return []string{path + " string"}
	case kind == reflect.Bool:
		return []string{path + " boolean"}
	case kind == reflect.Pointer:
		return jsonLines(path, typ.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		return jsonLines(path+"[]", typ.Elem())
	case kind == reflect.Map:
		return jsonLines(path+".*", typ.Elem())
	case kind != reflect.Struct:
		return []string{path + " number"}
	}
	for f := range typ.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && name == "" {
			lines = append(lines, jsonLines(path, f.Type)...)
		} else if f.IsExported() && name != "-" {
			if strings.Contains(options, "omit") {
				name += "?"
			}
			lines = append(lines, jsonLines(path+"."+cmp.Or(name, f.Name), f.Type)...)
		}
	}
	return lines
}

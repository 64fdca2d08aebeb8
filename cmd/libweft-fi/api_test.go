package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// compile builds a program that calls libfabric.
func compile(t *testing.T, source string) string {
	t.Helper()
	providerPath(t)
	return testenv.Compile(t, "gcc", "-O0", "-D_GNU_SOURCE", "-pthread", source, "-lfabric")
}

// TestAPI runs the programs in testdata/api, each of which checks one topic of
// libfabric's manual.
func TestAPI(t *testing.T) {
	t.Parallel()
	for _, source := range expect.Value(filepath.Glob("testdata/api/*.c"))(t) {
		t.Run(strings.TrimSuffix(filepath.Base(source), ".c"), func(t *testing.T) {
			t.Parallel()
			program := compile(t, source)
			onEachTransport(t, func(t *testing.T, s settings) { s.pass(t, program) })
		})
	}
}

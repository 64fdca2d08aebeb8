package compat

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// load returns the packages that match the pattern and that another module can
// import, as the compiler sees them.
func load(t testing.TB, pattern string) (public []*types.Package) {
	t.Helper()
	var paths []string
	for _, row := range list(t, "{{.ImportPath}}\t{{.Name}}\t{{.Dir}}", pattern) {
		if row[1] != "main" && !isInternal(row[0]) {
			paths = append(paths, row[0])
		}
		watch(t, row[2])
	}
	exports := make(map[string]string)
	for _, row := range list(t, "{{.ImportPath}}\t{{.Export}}", append([]string{"-export", "-deps"}, paths...)...) {
		exports[row[0]] = row[1]
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		public = append(public, expect.Value(compiled.Import(path))(t))
	}
	return public
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

func list(t testing.TB, format string, args ...string) (rows [][]string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "go"), append([]string{"list", "-f", format}, args...)...)
	cmd.Stderr = os.Stderr
	for line := range strings.Lines(string(expect.Value(cmd.Output())(t))) {
		rows = append(rows, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
	}
	return rows
}

// watch has a change in dir void the test's cached result: go test notes what a
// test opens, but not what its child processes do.
func watch(t testing.TB, dir string) {
	t.Helper()
	expect.Value(os.ReadDir(dir))(t)
}

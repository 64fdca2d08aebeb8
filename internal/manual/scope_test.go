package manual

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

const module = "github.com/weft-fabric/weft"

// A scope is what the manual's code may take for granted: the imports and
// variables of testdata/scope.go.
type scope struct {
	files    *token.FileSet
	given    *ast.File
	importer types.Importer
	packages map[string]*types.Package // Weft's own, by name
}

// loadScope reads the compiler's export data, which the build cache mostly has
// already. Checking the imports from source would take many seconds.
func loadScope(t *testing.T) *scope {
	t.Helper()
	s := &scope{files: token.NewFileSet(), packages: make(map[string]*types.Package)}
	s.given = expect.Value(parser.ParseFile(s.files, "testdata/scope.go", nil, 0))(t)
	var paths []string
	for _, spec := range s.given.Imports {
		paths = append(paths, expect.Value(strconv.Unquote(spec.Path.Value))(t))
	}
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)
	list.Stderr = t.Output()
	exports := make(map[string]string)
	for line := range strings.Lines(string(expect.Value(list.Output())(t))) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	s.importer = importer.ForCompiler(s.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		if strings.HasPrefix(path, module) {
			pkg := expect.Value(s.importer.Import(path))(t)
			s.packages[pkg.Name()] = pkg
		}
	}
	return s
}

// lookup returns what a name such as "Endpoint.Send", "Info.Rx.Size" or
// "job.Join" stands for, or nil. Without a package it is in package weft.
func (s *scope) lookup(name string) types.Object {
	parts := strings.Split(name, ".")
	pkg := s.packages["weft"]
	if named, ok := s.packages[parts[0]]; ok && len(parts) > 1 {
		pkg, parts = named, parts[1:]
	}
	object := pkg.Scope().Lookup(parts[0])
	for _, member := range parts[1:] {
		if object != nil {
			object, _, _ = types.LookupFieldOrMethod(object.Type(), true, pkg, member)
		}
	}
	if object == nil || !object.Exported() {
		return nil
	}
	return object
}

package manual

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"strings"
	"testing"
)

// quoted names, for a package that this module must not depend on, the file of a
// nested module that a block which uses it has to quote. That module compiles it.
var quoted = map[string]string{
	"grpc.":       "examples/grpc/main.go",
	"prometheus.": "weftprom/example_test.go",
}

// check type-checks a block, which is a program, declarations of imports, or
// statements. Only a program has to use all that it declares.
func (s *scope) check(name string, b block) error {
	code := fmt.Sprintf("//line %s:%d\n%s", name, b.line, b.code)
	program := strings.HasPrefix(b.code, "package ")
	var files []*ast.File
	switch {
	case program:
	case strings.HasPrefix(b.code, "import "):
		code = "package main\n" + code
	default:
		code = "package main\n" + s.imports() + "func _() {\n" + code + "}\n"
		files = append(files, s.given)
	}
	file, err := parser.ParseFile(s.files, "", code, 0)
	if err != nil {
		return err
	}
	var faults []error
	config := types.Config{Importer: s.importer, Error: func(err error) {
		if program || !strings.Contains(err.Error(), " and not used") {
			faults = append(faults, err)
		}
	}}
	_, _ = config.Check("main", s.files, append(files, file), nil) // its error is the first of those above
	return errors.Join(faults...)
}

func (s *scope) imports() (text string) {
	for _, spec := range s.given.Imports {
		text += "import " + spec.Path.Value + "\n"
	}
	return text
}

func TestGoBlocksCompile(t *testing.T) {
	s := loadScope(t)
	for _, p := range allPages(t) {
		for _, b := range p.blocks {
			if source := sourceOf(b); source != "" {
				wantQuoted(t, p.name, b, source)
			} else if err := s.check(p.name, b); err != nil {
				t.Error(err)
			}
		}
	}
}

func sourceOf(b block) string {
	for selector, source := range quoted {
		if strings.Contains(b.code, selector) {
			return source
		}
	}
	return ""
}

func wantQuoted(t *testing.T, name string, b block, source string) {
	t.Helper()
	text := read(t, source)
	for i, line := range strings.Split(b.code, "\n") {
		if !strings.Contains(text, strings.TrimSpace(line)) {
			t.Errorf("%s:%d: %s has no such line", name, b.line+i, source)
		}
	}
}

func TestWrongGoBlocksAreFound(t *testing.T) {
	s := loadScope(t)
	for _, code := range []string{
		"err = ep.Transmit(ctx, peer, tag, buf)\n",
		"err = ep.Send(ctx, peer, buf, tag)\n",
		"err = ep.Send(ctx, nobody, tag, buf)\n",
		"err = ep.Send(ctx,\n",
		"import _ \"" + module + "/absent\"\n",
		"package main\nimport \"fmt\"\nfunc main() {}\n",
	} {
		if s.check("wrong.md", block{1, code}) == nil {
			t.Errorf("%q passes", code)
		}
	}
}

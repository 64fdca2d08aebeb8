package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestRecordOfAPI(t *testing.T) { CheckAPI(t, "../../...") }

func describeSource(t *testing.T, source string) []string {
	files := token.NewFileSet()
	file := expect.Value(parser.ParseFile(files, "p.go", "package p;"+source, 0))(t)
	return describe(expect.Value(new(types.Config).Check("p", files, []*ast.File{file}, nil))(t))
}

func TestWhatBreaks(t *testing.T) {
	const source = `const C = 1
		type I interface{ M() }
		type S struct{ A int "tag"; b int }
		func (S) Get() {}
		func (*S) Set(to ...int) {}
		func F[T int | uint](T) {}`
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{"C = 1", "C = 2", true},
		{"C = 1", "C int = 1", true},
		{"M()", "M(); N()", true},
		{"A int", "A uint", true},
		{`"tag"`, `"other"`, true},
		{"b int", "b []int", true},
		{"(S) Get", "(*S) Get", true},
		{"Get", "get", true},
		{"...int", "[]int", true},
		{"int | uint", "int", true},
		{"b int", "c string; D int", false},
		{"(*S) Set", "(S) Set", false},
		{"to ...", "values ...", false},
	} {
		gone := without(describeSource(t, source), describeSource(t, strings.Replace(source, c.from, c.to, 1)))
		if (gone != nil) != c.breaks {
			t.Errorf("%s becomes %s: lost %q", c.from, c.to, gone)
		}
	}
}

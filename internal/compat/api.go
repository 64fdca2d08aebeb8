package compat

import (
	"cmp"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// CheckAPI holds each public package that matches the pattern against its record,
// testdata/api/NAME.txt. The record of one that has gone fails too.
func CheckAPI(t testing.TB, pattern string) {
	t.Helper()
	records := make(map[string][]string)
	for _, file := range expect.Value(filepath.Glob("testdata/api/*.txt"))(t) {
		records[file] = nil
	}
	for _, pkg := range load(t, pattern) {
		file := filepath.Join("testdata/api", pkg.Name()+".txt")
		records[file] = append(records[file], describe(pkg)...)
	}
	for file, lines := range records {
		Check(t, file, lines)
	}
}

// A description is what programs can rely on in a package. It leaves out what
// may change freely: names of parameters, and where an internal type is declared.
type description struct {
	pkg     *types.Package
	aliases map[string]string // the public names of internal types
	lines   []string
}

func describe(pkg *types.Package) []string {
	d := description{pkg: pkg, aliases: make(map[string]string), lines: []string{"package " + pkg.Path()}}
	var exported []types.Object
	for _, name := range pkg.Scope().Names() {
		if o := pkg.Scope().Lookup(name); o.Exported() {
			exported = append(exported, o)
			if named := internalTarget(o); named != nil {
				d.aliases[types.TypeString(named, d.qualify)] = name
			}
		}
	}
	for _, o := range exported {
		switch o := o.(type) {
		case *types.Const:
			d.add("const", o.Name(), d.text(o.Type()), "=", o.Val().ExactString())
		case *types.Var:
			d.add("var", o.Name(), d.text(o.Type()))
		case *types.Func:
			d.add("func", o.Name()+d.signature(o.Signature()))
		case *types.TypeName:
			d.addType(o)
		}
	}
	return d.lines
}

// internalTarget returns the internal type of which o is an alias, or nil.
func internalTarget(o types.Object) *types.Named {
	if name, ok := o.(*types.TypeName); ok && name.IsAlias() {
		if named, ok := types.Unalias(o.Type()).(*types.Named); ok && named.Obj().Pkg() != nil && isInternal(named.Obj().Pkg().Path()) {
			return named
		}
	}
	return nil
}

func (d *description) addType(o *types.TypeName) {
	t := types.Unalias(o.Type())
	if o.IsAlias() && internalTarget(o) == nil {
		d.add("type", o.Name(), "=", d.text(t))
		return
	}
	head := "type " + o.Name() + d.typeParams(t.(*types.Named).TypeParams())
	switch u := t.Underlying().(type) {
	case *types.Interface: // on one line, since a further method breaks those who implement it
		d.add(head, "interface{"+d.elements(u)+"}")
		return
	case *types.Struct:
		d.add(head, "struct")
		d.addFields(head, u)
		if types.Comparable(t) {
			d.add(head, "is comparable")
		}
	default:
		d.add(head, d.text(u))
	}
	// A value's method has both lines, so that giving it a pointer receiver loses one.
	for prefix, receiver := range map[string]types.Type{"": t, "*": types.NewPointer(t)} {
		for m := range types.NewMethodSet(receiver).Methods() {
			if f := m.Obj().(*types.Func); f.Exported() {
				d.add(head, "method", "("+prefix+o.Name()+")", f.Name()+d.signature(f.Signature()))
			}
		}
	}
}

func (d *description) addFields(head string, s *types.Struct) {
	for i := range s.NumFields() {
		f, kind := s.Field(i), "field"
		if f.Embedded() {
			kind = "embeds"
		}
		if f.Exported() {
			d.add(head, kind, f.Name(), d.text(f.Type()), s.Tag(i))
		} else if inner, ok := f.Type().Underlying().(*types.Struct); ok && f.Embedded() {
			d.addFields(head, inner)
		}
	}
}

func (d *description) elements(u *types.Interface) string {
	var parts []string
	for t := range u.EmbeddedTypes() {
		parts = append(parts, d.text(t))
	}
	for m := range u.Methods() {
		if m.Exported() {
			parts = append(parts, m.Name()+d.signature(m.Signature()))
		} else {
			parts = append(parts, "unexported")
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), "; ")
}

func (d *description) signature(s *types.Signature) string {
	params, results := d.texts(s.Params()), d.texts(s.Results())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := d.typeParams(s.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (d *description) typeParams(list *types.TypeParamList) string {
	var parts []string
	for p := range list.TypeParams() {
		parts = append(parts, p.Obj().Name()+" "+d.text(p.Constraint()))
	}
	if parts == nil {
		return ""
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (d *description) texts(vars *types.Tuple) (texts []string) {
	for v := range vars.Variables() {
		texts = append(texts, d.text(v.Type()))
	}
	return texts
}

var qualifiedName = regexp.MustCompile(`\w+\.\w+`)

func (d *description) text(t types.Type) string {
	if s, ok := t.(*types.Signature); ok {
		return "func" + d.signature(s)
	}
	return qualifiedName.ReplaceAllStringFunc(types.TypeString(t, d.qualify), func(name string) string {
		return cmp.Or(d.aliases[name], name)
	})
}

func (d *description) qualify(pkg *types.Package) string {
	if pkg == d.pkg {
		return ""
	}
	return pkg.Name()
}

func (d *description) add(words ...string) {
	d.lines = append(d.lines, strings.TrimSpace(strings.Join(words, " ")))
}

//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/testenv"
)

var layouts = []reflect.Type{
	reflect.TypeFor[rdma.Completion](), reflect.TypeFor[rdma.Path](),
	reflect.TypeFor[cDevice](), reflect.TypeFor[cContext](), reflect.TypeFor[cExtension](),
	reflect.TypeFor[cDeviceAttr](), reflect.TypeFor[cPortAttr](), reflect.TypeFor[cMR](), reflect.TypeFor[cMW](),
	reflect.TypeFor[cCompChannel](), reflect.TypeFor[cXRCDAttr](), reflect.TypeFor[cSRQAttr](),
	reflect.TypeFor[cQPInitAttr](), reflect.TypeFor[cQPOpenAttr](), reflect.TypeFor[cQPAttr](),
	reflect.TypeFor[cQP](), reflect.TypeFor[cSegment](), reflect.TypeFor[cRecv](), reflect.TypeFor[cSend](),
	reflect.TypeFor[cEventChannel](), reflect.TypeFor[cSockaddr](), reflect.TypeFor[cID](),
	reflect.TypeFor[cParams](), reflect.TypeFor[cEvent](), reflect.TypeFor[cLookup](),
}

const headers = "#include <stddef.h>\n#include <infiniband/verbs.h>\n#include <rdma/rdma_cma.h>\n"

// claims returns, as C expressions, what a structure's tags say. The first has the
// C type, then "part" or "room" if the size may be less or more than C's, then the
// member at which it starts. A member marked @ only starts where its field does.
func claims(t *testing.T, s reflect.Type) (all []string) {
	options := append(strings.Split(s.Field(0).Tag.Get("c"), ","), "", "")
	name, base := options[0], "0"
	if options[2] != "" {
		base = fmt.Sprintf("offsetof(%s, %s)", name, options[2])
	}
	relation := map[string]string{"": "==", "part": "<=", "room": ">="}[options[1]]
	all = append(all, fmt.Sprintf("%d %s sizeof(%s)", s.Size(), relation, name))
	for f := range s.Fields() {
		if f.Name == "_" || f.Name == "Rest" {
			continue
		}
		members := strings.Fields(f.Tag.Get("c"))
		if len(members) == 0 {
			t.Errorf("%v.%s names no member", s, f.Name)
		}
		for _, member := range members {
			member, startOnly := strings.CutPrefix(member, "@")
			all = append(all, fmt.Sprintf("offsetof(%s, %s) - %s == %d", name, member, base, f.Offset))
			if !startOnly {
				all = append(all, fmt.Sprintf("sizeof(((%s *)0)->%s) == %d", name, member, f.Type.Size()))
			}
		}
	}
	return all
}

// declared returns the claims of all constants and structures in a file.
func declared(t *testing.T, path string) (all []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		switch spec := node.(type) {
		case *ast.ValueSpec:
			value, err := types.Eval(token.NewFileSet(), nil, token.NoPos, types.ExprString(spec.Values[0]))
			if err != nil || spec.Comment == nil {
				t.Fatalf("%v needs a plain value and its C name: %v", spec.Names, err)
			}
			all = append(all, fmt.Sprintf("(%s) == %v", strings.TrimSpace(spec.Comment.Text()), value.Value))
		case *ast.TypeSpec:
			if _, ok := spec.Type.(*ast.StructType); !ok {
				continue
			}
			i := slices.IndexFunc(layouts, func(s reflect.Type) bool { return s.Name() == spec.Name.Name })
			if i < 0 {
				t.Fatalf("%v is not in the list of layouts", spec.Name)
			}
			all = append(all, claims(t, layouts[i])...)
		}
	}
	return all
}

func compile(t *testing.T, claims ...string) ([]byte, error) {
	var source strings.Builder
	source.WriteString(headers)
	for _, claim := range claims {
		fmt.Fprintf(&source, "_Static_assert(%s, %q);\n", claim, claim)
	}
	cc := exec.Command(testenv.Program(t, "cc"), "-fsyntax-only", "-fno-diagnostics-show-caret", "-xc", "-")
	cc.Stdin = strings.NewReader(source.String())
	return cc.CombinedOutput()
}

func TestLayoutsAndConstantsAreTheHeaders(t *testing.T) {
	out, err := compile(t)
	testenv.Need(t, err == nil, "needs the headers of libibverbs and librdmacm: "+string(out))
	all := slices.Concat(declared(t, "abi.go"), declared(t, "../abi.go"), []string{
		// What serves as two structures.
		"offsetof(struct sockaddr_in, sin_port) == offsetof(struct sockaddr_in6, sin6_port)",
		"offsetof(struct sockaddr_in, sin_addr) == offsetof(struct sockaddr_in6, sin6_flowinfo)",
		"offsetof(struct ibv_srq_init_attr, attr) == offsetof(struct ibv_srq_init_attr_ex, attr)",
		"offsetof(struct ibv_qp_init_attr, sq_sig_all) == offsetof(struct ibv_qp_init_attr_ex, sq_sig_all)",
	})
	if out, err := compile(t, all...); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if _, err := compile(t, "sizeof(struct ibv_sge) == 1"); err == nil {
		t.Fatal("the compiler lets a false claim pass")
	}
	t.Logf("%d claims hold", len(all))
}

//go:build !portable && !race

package devicetest

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestProgramWithoutVerbsIsStatic(t *testing.T) {
	program := filepath.Join(t.TempDir(), "hello")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", program, "../../examples/hello")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, module := range must(buildinfo.ReadFile(program))(t).Deps {
		wantEqual(t, "dependency", module.Path, "golang.org/x/sys")
	}
	for _, segment := range closing(t, must(elf.Open(program))(t)).Progs {
		if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
			t.Errorf("it has a segment %v", segment.Type)
		}
	}
}

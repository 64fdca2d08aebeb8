package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// libraryDir is where the provider is built.
var libraryDir string

func TestMain(m *testing.M) {
	var err error
	if libraryDir, err = os.MkdirTemp("", "libweft-fi"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(libraryDir) }()
	m.Run()
}

// providerPath returns the setting with which libfabric finds the provider.
func providerPath(t *testing.T) string {
	t.Helper()
	testenv.Need(t, runtime.GOOS == "linux", "needs Linux")
	testenv.LibfabricHeaders(t)
	expect.OK(t, build())
	return "FI_PROVIDER_PATH=" + libraryDir
}

var build = sync.OnceValue(func() error {
	if _, err := goTool("build", "-buildmode=c-shared", "-o", filepath.Join(libraryDir, "libweft-fi.so")); err != nil {
		return err
	}
	// The test binary holds none of these sources. The test cache knows only of
	// what this process opens, and for a directory notes each file's size and time.
	dirs, err := goTool("list", "-deps", "-f", "{{if not .Standard}}{{.Dir}}\n{{end}}")
	if err != nil {
		return err
	}
	for dir := range strings.Lines(dirs) {
		if _, err := os.ReadDir(strings.TrimSpace(dir)); err != nil {
			return err
		}
	}
	return filepath.WalkDir("testdata", func(_ string, _ fs.DirEntry, err error) error { return err })
})

// goTool runs a go command on this package as the provider.
func goTool(verb string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command("go", append([]string{verb, "-tags", "libfabric", "-buildvcs=false"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=1"), &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", verb, err, &complaints)
	}
	return string(out), nil
}

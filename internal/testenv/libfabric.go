package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Libfabric returns the directory of libfabric 2.6, which the test needs in
// the sense of [Need].
func Libfabric(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("WEFT_TEST_LIBFABRIC")
	_, err := os.Stat(filepath.Join(dir, "libfabric.so.1"))
	Need(t, dir != "" && err == nil, "needs WEFT_TEST_LIBFABRIC set to the directory of libfabric 2.6's libfabric.so.1")
	return dir
}

// LibfabricHeaders needs gcc and libfabric's headers, in the sense of [Need].
func LibfabricHeaders(t testing.TB) {
	t.Helper()
	probe := exec.CommandContext(t.Context(), Program(t, "gcc"), "-E", "-include", "rdma/fabric.h", "-x", "c", os.DevNull)
	Need(t, probe.Run() == nil, "needs libfabric's headers (libfabric-dev)")
}

// Compile builds a C program from the sources and options in args, and returns
// its path, which is good until the test ends.
func Compile(t testing.TB, compiler string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	args = append([]string{"-O1", "-Wall", "-Wextra", "-o", path}, args...)
	if out, err := exec.CommandContext(t.Context(), Program(t, compiler), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", compiler, err, out)
	}
	return path
}

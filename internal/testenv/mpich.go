package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// MPICH returns the start of a command that runs MPICH's mpiexec on this host
// alone, and gcc's options for a program that uses MPICH. The test needs it in
// the sense of [Need].
func MPICH(t testing.TB) (mpiexec, options []string) {
	t.Helper()
	prefix := os.Getenv("WEFT_TEST_MPICH")
	launcher, lib := filepath.Join(prefix, "bin", "mpiexec.hydra"), filepath.Join(prefix, "lib")
	_, err := os.Stat(launcher)
	Need(t, prefix != "" && err == nil, "needs WEFT_TEST_MPICH set to the prefix of MPICH 5")
	return []string{launcher, "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"},
		[]string{"-I" + filepath.Join(prefix, "include"), "-L" + lib, "-Wl,-rpath," + lib, "-lmpi"}
}

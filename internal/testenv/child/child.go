// Package child runs servers as processes of their own for tests and benchmarks.
package child

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// roleVar holds the role of a test binary that [Self] has started.
const roleVar = "WEFT_TEST_CHILD"

// Main returns at once unless [Self] has started this process. Then it calls serve
// with the role, and exits when that returns or the parent has gone.
func Main(serve func(role []string)) {
	role := os.Getenv(roleVar)
	if role == "" {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	serve(strings.Fields(role))
	os.Exit(0)
}

// Self returns a command that runs this test binary in a role: see [Main].
func Self(t testing.TB, role ...string) *exec.Cmd {
	t.Helper()
	cmd := Command(t, expect.Value(os.Executable())(t))
	cmd.Env = append(cmd.Env, roleVar+"="+strings.Join(role, " "))
	expect.Value(cmd.StdinPipe())(t)
	return cmd
}

// Build compiles the main package in dir, with the race detector if the test has
// it, and returns the program's path.
func Build(t testing.TB, dir string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program.exe")
	args := []string{"build", "-buildvcs=false", "-o", program}
	if testenv.Race {
		args = append(args, "-race")
	}
	if out, err := exec.CommandContext(t.Context(), testenv.Program(t, "go"), append(args, dir)...).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", dir, err, out)
	}
	return program
}

// Command returns a command that is killed when the test ends, or at the first
// race that it has.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	return cmd
}

// Serve starts cmd, and returns the address that ends its first line of output.
func Serve(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out := expect.Value(cmd.StdoutPipe())(t)
	expect.OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line := strings.TrimSpace(expect.Value(bufio.NewReader(out).ReadString('\n'))(t))
	return line[strings.LastIndexByte(line, ' ')+1:]
}

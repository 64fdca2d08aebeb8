package main

import (
	"os"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// mainVar makes the test binary act as the program.
const mainVar = "WEFT_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(mainVar) != "" {
		main()
		return
	}
	m.Run()
}

// The four rotations of the plate add up to one that is hot all over, so the mean
// is a quarter of that. The steps do not depend on how the rows are shared.
func TestProgram(t *testing.T) {
	testenv.ClearEnv(t)
	run := func(launcher ...string) string {
		cmd := testenv.Isolated(expect.Context(t), t, append(launcher, expect.Value(os.Executable())(t))...)
		cmd.Env, cmd.Stderr = append(os.Environ(), mainVar+"=1", "GORACE=atexit_sleep_ms=0"), os.Stderr
		return string(expect.Value(cmd.Output())(t))
	}
	alone := run()
	if !strings.HasPrefix(alone, "mean temperature 25.00 after ") {
		t.Fatalf("a job of one printed %q", alone)
	}
	mpiexec, _ := testenv.MPICH(t)
	if got, want := run(append(mpiexec, "-n", "4")...), strings.Replace(alone, "on 1 ", "on 4 ", 1); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

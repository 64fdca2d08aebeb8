package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// compileMPI builds testdata/mpi.
func compileMPI(t *testing.T, compiler string, options ...string) string {
	t.Helper()
	providerPath(t)
	return testenv.Compile(t, compiler, append(expect.Value(filepath.Glob("testdata/mpi/*.c"))(t), options...)...)
}

type job struct {
	transport string
	ranks     int
}

// runJobs has the launcher start the program for each job. Ranks spin, so the
// jobs run one at a time and beside no other test.
func runJobs(t *testing.T, jobs []job, s settings, launcher []string, program ...string) {
	for _, job := range jobs {
		t.Run(fmt.Sprintf("%s/%d", job.transport, job.ranks), func(t *testing.T) {
			command := slices.Concat(launcher, []string{"-n", strconv.Itoa(job.ranks)}, program)
			wantCarried(t, verbose.with(s...).with("FI_WEFT_TRANSPORT="+job.transport).pass(t, command...), job.ranks)
		})
	}
}

func TestMPICH(t *testing.T) {
	prefix := os.Getenv("WEFT_TEST_MPICH")
	launcher, lib := filepath.Join(prefix, "bin", "mpiexec.hydra"), filepath.Join(prefix, "lib")
	_, err := os.Stat(launcher)
	testenv.Need(t, prefix != "" && err == nil, "needs WEFT_TEST_MPICH set to the prefix of MPICH 5")
	program := compileMPI(t, "gcc", "-I"+filepath.Join(prefix, "include"), "-L"+lib, "-Wl,-rpath,"+lib, "-lmpi")
	runJobs(t, []job{{"auto", 2}, {"auto", 4}, {"tcp", 4}, {"shm", 4}},
		settings{"MPIR_CVAR_CH4_NETMOD=ofi", "MPIR_CVAR_NOLOCAL=1", "FI_PROVIDER=weft"},
		[]string{launcher, "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"}, program)
}

// Open MPI's one-sided calls do not go through its libfabric layer. It
// insists on reaching other hosts, which shm cannot.
func TestOpenMPI(t *testing.T) {
	launcher := testenv.Program(t, "mpirun.openmpi")
	runJobs(t, []job{{"auto", 2}, {"auto", 4}, {"tcp", 2}}, nil, []string{
		launcher, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--host", "localhost",
		"--mca", "pml", "cm", "--mca", "mtl", "ofi", "--mca", "mtl_ofi_provider_include", "weft",
	}, compileMPI(t, "mpicc.openmpi"), "two-sided")
}

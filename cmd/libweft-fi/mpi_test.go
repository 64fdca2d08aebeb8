package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// An mpi is an implementation, set to run on the provider.
type mpi struct {
	launcher, compiler []string
	settings           settings
	transports         []string
}

func mpich(t *testing.T) mpi {
	launcher, options := testenv.MPICH(t)
	return mpi{
		launcher: launcher, compiler: append([]string{"gcc"}, options...), transports: []string{"auto", "tcp", "udp", "shm"},
		settings: settings{"MPIR_CVAR_CH4_NETMOD=ofi", "MPIR_CVAR_NOLOCAL=1", "FI_PROVIDER=weft"},
	}
}

// Open MPI insists on reaching other hosts, which shm cannot.
func openMPI(t *testing.T) mpi {
	return mpi{
		launcher: []string{
			testenv.Program(t, "mpirun.openmpi"), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--host", "localhost",
			"--mca", "pml", "cm", "--mca", "mtl", "ofi", "--mca", "mtl_ofi_provider_include", "weft",
		},
		compiler: []string{"mpicc.openmpi"}, transports: []string{"auto", "tcp", "udp"},
	}
}

func onEachMPI(t *testing.T, test func(*testing.T, mpi)) {
	t.Run("MPICH", func(t *testing.T) { test(t, mpich(t)) })
	t.Run("OpenMPI", func(t *testing.T) { test(t, openMPI(t)) })
}

// compile builds the files that match a pattern.
func (m mpi) compile(t *testing.T, pattern string) string {
	t.Helper()
	providerPath(t)
	return testenv.Compile(t, m.compiler[0], append(expect.Value(filepath.Glob(pattern))(t), m.compiler[1:]...)...)
}

type job struct {
	transport string
	ranks     int
}

// runJobs has the launcher start testdata/mpi for each job. Ranks spin, so the
// jobs run one at a time and beside no other test.
func (m mpi) runJobs(t *testing.T, jobs []job, args ...string) {
	program := m.compile(t, "testdata/mpi/*.c")
	for _, job := range jobs {
		t.Run(fmt.Sprintf("%s/%d", job.transport, job.ranks), func(t *testing.T) {
			command := slices.Concat(m.launcher, []string{"-n", strconv.Itoa(job.ranks), program}, args)
			wantCarried(t, verbose.with(m.settings...).with("FI_WEFT_TRANSPORT="+job.transport).pass(t, command...), job.ranks)
		})
	}
}

func TestMPICH(t *testing.T) {
	mpich(t).runJobs(t, []job{{"auto", 2}, {"auto", 4}, {"tcp", 4}, {"udp", 2}, {"shm", 4}})
}

// Open MPI's one-sided calls do not go through its libfabric layer.
func TestOpenMPI(t *testing.T) {
	openMPI(t).runJobs(t, []job{{"auto", 2}, {"auto", 4}, {"tcp", 2}}, "two-sided")
}

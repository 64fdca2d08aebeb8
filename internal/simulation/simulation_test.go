package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 0, "how many seeds to run, if not the usual number")
	events    = flag.Bool("events", false, "print what happens")
)

func few(n uint64) uint64 {
	if testenv.Race || testing.Short() {
		return n / 20
	}
	return n
}

func TestMain(m *testing.M) {
	flag.Parse()
	*seeds = cmp.Or(*seeds, few(4000))
	// One task runs at a time, and a second thread would only be woken in vain.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	os.Exit(m.Run())
}

// run plays the schedule of a seed, and returns the promise that it broke, if any.
func run(seed uint64, mem *memory, trace io.Writer) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			err = fmt.Errorf("%w\n%s", cause, debug.Stack())
		default:
			err = fmt.Errorf("%v", cause)
		}
	}()
	newSchedule(seed, mem, trace).play()
	return nil
}

func TestSchedules(t *testing.T) { runSeeds(t, 0, *seeds) }

// From buildSeeds on, frames are built in the memory of their connections.
const buildSeeds = 1 << 39

func TestSchedulesThatBuildInPlace(t *testing.T) { runSeeds(t, buildSeeds, *seeds/4) }

func runSeeds(t *testing.T, base, count uint64) {
	var trace io.Writer
	if *events {
		trace = os.Stdout
	}
	mem, failures := new(memory), 0
	for seed := base + *firstSeed; seed-base-*firstSeed < count && failures < 20; seed++ {
		if err := run(seed, mem, trace); err != nil {
			failures++
			t.Errorf("seed %d: %v\nreplay: go test ./internal/simulation -run Schedules$ -seed %[1]d -seeds 1 -events", seed, err)
		}
	}
}

func TestSeedDecidesEverything(t *testing.T) {
	mem, previous := new(memory), ""
	for seed := range few(300) {
		var first, second strings.Builder
		// Failures are for the other test to report, but they too must repeat.
		if (run(seed, mem, &first) == nil) != (run(seed, mem, &second) == nil) || first.String() != second.String() {
			t.Fatalf("seed %d ran in two ways:\n%s\nand:\n%s", seed, &first, &second)
		}
		if first.String() == previous {
			t.Fatalf("seed %d ran like the one before", seed)
		}
		previous = first.String()
	}
}

// These seeds lie beyond those that run by default, and reach rare states: a budget
// that connected peers have overdrawn, and a farewell that is never answered.
func TestRareSchedules(t *testing.T) {
	mem := new(memory)
	for _, seed := range []uint64{40278, 106709, 213528, 336720, 438835, 464272, 547820, 553583, 639307, 678687, 729318, 790458, 816135, 893174, 921449, 999991} {
		if err := run(seed, mem, nil); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/bench"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
)

const (
	minMTU = 576

	// deviceSize takes a device longer to copy than to be told to.
	deviceSize = 64 << 20

	// More sizes than sweepFrom make a sweep, whose results each take less time.
	sweepFrom, sweepTime = 8, 100 * time.Millisecond
	fullSweep            = "1:16MiB"
)

var testNames = strings.Join(bench.Names(), ", ")

// readArgs returns the tests, and takes a host. They may come in either order.
func (b *benchCommand) readArgs(args []string) (all []*bench.Test, err error) {
	for _, arg := range args {
		var tests []*bench.Test
		for name := range strings.SplitSeq(arg, ",") {
			if strings.EqualFold(strings.TrimSpace(name), "allreduce") {
				return nil, errors.New(`allreduce runs by itself, as "weft bench allreduce"`)
			}
			tests = append(tests, bench.Lookup(name))
		}
		switch {
		case !slices.Contains(tests, nil):
			all = append(all, tests...)
		case b.host != "" || len(tests) > 1 || strings.TrimSpace(arg) == "":
			return nil, fmt.Errorf("unknown test %q (known: %s)", cmp.Or(b.host, arg), testNames)
		default:
			b.host = strings.TrimSpace(arg)
		}
	}
	return all, nil
}

// plan returns the jobs to run on each provider.
func (b *benchCommand) plan(tests []*bench.Test) (jobs []bench.Job, err error) {
	usual := "lat,rate,bw"
	if b.plot != "" {
		usual = "lat,bw" // rate would repeat bw
		if b.sizes == nil {
			b.sizes, _ = units.ParseSizes(fullSweep, bench.MaxSize)
		}
	} else if b.job.Memory != "" {
		usual = "lat,bw,write,read"
	}
	if tests == nil {
		tests, _ = b.readArgs([]string{usual})
	}
	job := b.job
	if len(b.sizes) > sweepFrom {
		job.Time = cmp.Or(job.Time, sweepTime)
	}
	for _, job.Test = range tests {
		if err := job.Check(job.Test); err != nil {
			return nil, err
		}
		sizes := job.Test.Sizes(b.sizes)
		if b.sizes == nil && job.Memory != "" && job.Test.Size >= 1<<20 {
			sizes = []int{deviceSize}
		}
		for _, job.Size = range sizes {
			jobs = append(jobs, job)
		}
	}
	return jobs, needMemory(job.Memory)
}

// checkHost fails if a bare word, which stands where a test could, is no host either.
func (b *benchCommand) checkHost() error {
	if b.host == "" || strings.ContainsAny(b.host, ".:") {
		return nil
	}
	_, err := weft.GetInfo(weft.Info{Dest: b.addrs[0]})
	if noMatch, ok := errors.AsType[*weft.NoMatchError](err); ok {
		return fmt.Errorf("%q is neither a test (%s) nor a host to reach: %s", b.host, testNames, noMatch.Mismatches[0])
	}
	return nil
}

// orZero is limited for a flag that 0 turns off.
func orZero(variable *int, parse func(string, int) (int, error), limit int) *value {
	return parsed(variable, func(text string) (int, error) {
		if strings.Trim(strings.TrimSpace(text), "0") == "" {
			return 0, nil
		}
		return parse(text, limit)
	})
}

// setMTU goes through the environment, and so also reaches a peer that this process starts.
func setMTU(text string) error {
	size, err := units.ParseSize(text, math.MaxInt32)
	if err != nil || size < minMTU {
		return fmt.Errorf("%q is not one size of at least %d bytes", text, minMTU)
	}
	return os.Setenv("FI_WEFT_MTU", strconv.Itoa(size))
}

// A cpuList has the client's CPU and then the server's. It is nil if neither is to be pinned.
type cpuList []int

const clientSide, serverSide = 0, 1

// parseCPUs takes one number for both.
func parseCPUs(text string) (cpus cpuList, err error) {
	words := strings.SplitN(text, ",", 2)
	for _, word := range []string{words[0], words[len(words)-1]} {
		cpu, err := strconv.ParseUint(strings.TrimSpace(word), 10, 16)
		if err != nil {
			return nil, fmt.Errorf("%q is not one or two CPU numbers, such as 0,1", text)
		}
		cpus = append(cpus, int(cpu))
	}
	return cpus, nil
}

// pin moves this process to one side's CPU, if there is one.
func (cpus cpuList) pin(side int) error {
	if cpus == nil {
		return nil
	}
	return blame("cpus", bench.Pin(cpus[side]))
}

package bench

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// pinnedSpinFor is spinFor on a core that was set aside. It outlasts the stalls
// of a virtual machine, where two sides that have both slept wake each other slowly.
const pinnedSpinFor = 100 * time.Millisecond

// Pin confines every thread of the process, and those to come, to one CPU, and
// sets GOMAXPROCS to 1. No run may be under way.
func Pin(cpu int) error {
	var set unix.CPUSet
	set.Set(cpu)
	// A thread that is not pinned yet may start another, so go round until a
	// pass finds none that is new.
	const maxPasses = 100
	pinned := make(map[int]bool)
	for range maxPasses {
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return fmt.Errorf("list threads: %w", err)
		}
		known := len(pinned)
		for _, thread := range threads {
			id, err := strconv.Atoi(thread.Name())
			if err != nil || pinned[id] {
				continue
			}
			pinned[id] = true
			switch err := unix.SchedSetaffinity(id, &set); {
			case errors.Is(err, unix.EINVAL):
				return fmt.Errorf("there is no CPU %d that this process may use", cpu)
			case err != nil && !errors.Is(err, unix.ESRCH):
				return fmt.Errorf("pin to CPU %d: %w", cpu, err)
			}
		}
		if len(pinned) == known {
			runtime.GOMAXPROCS(1)
			spinFor = pinnedSpinFor
			return nil
		}
	}
	return fmt.Errorf("pin to CPU %d: threads keep starting", cpu)
}

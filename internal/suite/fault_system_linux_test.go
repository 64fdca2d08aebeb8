package suite

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// childAttr has a child killed if the tests crash, even while it is stopped.
func childAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// faultFreeMemory returns how many bytes this process can still use.
func faultFreeMemory() int64 {
	var free, limit int64
	text, _ := os.ReadFile("/proc/meminfo")
	_, rest, _ := strings.Cut(string(text), "MemAvailable:")
	_, _ = fmt.Sscan(rest, &free)
	text, _ = os.ReadFile("/sys/fs/cgroup/memory.max")
	if _, err := fmt.Sscan(string(text), &limit); err == nil {
		return min(free<<10, limit)
	}
	return free << 10
}

// faultUseHugePages saves most of b's page faults, if the kernel agrees.
func faultUseHugePages(b []byte) { _ = syscall.Madvise(b, syscall.MADV_HUGEPAGE) }

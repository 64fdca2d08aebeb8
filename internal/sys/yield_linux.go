package sys

import "golang.org/x/sys/unix"

// Yield offers this core to other processes, which runtime.Gosched does not.
func Yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

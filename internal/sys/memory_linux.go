package sys

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// ReadProcess fills dst from address addr of process pid, and after that reads
// the word at address mark, which it returns.
func ReadProcess(pid int, dst []byte, addr, mark uint64) (uint64, unix.Errno) {
	var word uint64
	local := [2]unix.Iovec{iovec(dst), iovec(unsafe.Slice((*byte)(unsafe.Pointer(&word)), 8))}
	remote := [2]unix.RemoteIovec{{Base: uintptr(addr), Len: len(dst)}, {Base: uintptr(mark), Len: 8}}
	n, _, err := unix.RawSyscall6(unix.SYS_PROCESS_VM_READV, uintptr(pid),
		uintptr(unsafe.Pointer(&local)), 2, uintptr(unsafe.Pointer(&remote)), 2, 0)
	if err == 0 && int(n) != len(dst)+8 {
		err = unix.EFAULT
	}
	return word, err
}
